/* A function's source lines with their weights, among the lines around them that the page has. */
import { make } from "page/dom.js";
import { listing } from "page/listing.js";

/** @import { Amounts, Scale } from "page/listing.js" */
/** @import { Model } from "page/model.js" */
/** @import { Weights } from "page/tree.js" */

/**
 * What output/html/page_source.c quotes of a file.
 * @typedef {{problem: string, lines: Record<number, string | undefined>}} Source
 * @typedef {{path: string, source?: Source, costs: Map<number, Amounts>, weight: number}} File
 */

/** As PP_SOURCE_CONTEXT. */
const CONTEXT = 3;

/**
 * The files in which a function has lines with weight, heaviest first.
 * @param {Model} model
 * @param {Weights} weights
 * @param {number} id
 */
function weighFiles({ tree, data }, weights, id) {
  const { file, line, source } = tree.locations;
  // One line is several locations: one for each instruction, and for being inlined or called.
  /** @type {Map<string, number>} */
  const byPlace = new Map();
  const canonical = new Int32Array(line.length).fill(-1);
  const costs = tree.sumBy(weights, line.length, (node) => {
    const location = tree.location[node];
    if (tree.function[node] !== id || line[location] === 0) return -1;
    if (canonical[location] < 0) {
      const place = `${line[location]} ${file[location]}`;
      byPlace.set(place, (canonical[location] = byPlace.get(place) ?? location));
    }
    return canonical[location];
  });
  /** @type {Map<string, File>} */
  const files = new Map();
  for (const cost of costs) {
    const path = file[cost.key];
    const entry = files.get(path) ?? { path, source: data.sources[source[cost.key] - 1], costs: new Map(), weight: 0 };
    entry.costs.set(line[cost.key], cost);
    entry.weight += cost.total;
    files.set(path, entry);
  }
  return [...files.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {File} file
 * @param {Scale} scale
 */
function fileListing({ source, costs }, scale) {
  const texts = source?.lines ?? {};
  const shown = new Set(costs.keys());
  for (const line of costs.keys())
    for (let near = line - CONTEXT; near <= line + CONTEXT; near++) if (texts[near] !== undefined) shown.add(near);
  const numbers = [...shown].sort((a, b) => a - b);
  const indentation = numbers.reduce(
    (least, line) => (texts[line] ? Math.min(least, texts[line].search(/[^ ]/)) : least), Infinity);
  return listing(["Line", ""], numbers.map((line) => ({
    cost: costs.get(line),
    cells: [String(line)],
    text: [texts[line]?.slice(indentation) ?? ""],
    followsGap: !shown.has(line - 1),
  })), scale);
}

/**
 * @param {Model} model
 * @param {Weights} weights
 * @param {number} id the function
 * @param {Scale} scale
 */
export function sourceSection(model, weights, id, scale) {
  const files = weighFiles(model, weights, id);
  if (files.length === 0)
    return make("p", { id: "lines", className: "faint" }, "No source lines: this code has no line table.");
  return make("section", { id: "lines" }, ...files.flatMap((file) => [
    make("h3", {}, file.path),
    file.source?.problem ? make("p", { className: "faint" }, file.source.problem) : null,
    fileListing(file, scale)]));
}
