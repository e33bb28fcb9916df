/* The source line that has most of the weight of some nodes. */

/** @import { Model } from "page/model.js" */

/**
 * `label` is like "parse.c:18". `text` is empty unless the page quotes the line.
 * @typedef {{label: string, text: string, isVerified: boolean, weight: number}} Place
 */

/**
 * Null if none of the nodes has a line.
 * @param {Model} model
 * @param {Iterable<[node: number, weight: number]>} weighed
 * @returns {Place | null}
 */
export function heaviestPlace({ tree, data }, weighed) {
  const { file, line, source } = tree.locations;
  /** @type {Map<number, number>} */
  const byLocation = new Map();
  for (const [node, weight] of weighed) byLocation.set(tree.location[node], (byLocation.get(tree.location[node]) ?? 0) + weight);
  /** @type {Map<string, Place>} since one line can be several locations */
  const places = new Map();
  for (const [location, weight] of byLocation) {
    if (line[location] === 0 || weight === 0) continue;
    const path = `${file[location]}:${line[location]}`;
    const quoted = data.sources[source[location] - 1];
    const text = quoted?.lines[line[location]]?.trim() ?? "";
    const label = path.slice(path.lastIndexOf("/") + 1);
    const place = places.get(path) ?? { label, text, isVerified: !quoted?.problem, weight: 0 };
    place.weight += weight;
    places.set(path, place);
  }
  return [...places.values()].sort((a, b) => b.weight - a.weight).at(0) ?? null;
}
