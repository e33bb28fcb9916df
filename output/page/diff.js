/* The page of `preprof diff`: a flame graph of both sides, coloured by change, and the table. */
import { unpack } from "page/data.js";
import { byId, color, fill, make, span, swatch } from "page/dom.js";
import { Flame } from "page/flame.js";
import { healthView } from "page/health.js";
import { escapePattern, searchMatches, searchPattern, start } from "page/shell.js";
import * as state from "page/state.js";
import { Table } from "page/table.js";
import { Tree } from "page/tree.js";
import { duration, percent, signed } from "page/units.js";

/** @import { Box, Boxes } from "page/boxes.js" */
/** @import { Document } from "page/data.js" */
/** @import { Brush } from "page/flame.js" */
/** @import { Health } from "page/health.js" */
/** @import { Column } from "page/table.js" */

/**
 * The changes are those of `preprof diff --json`.
 * @typedef {{before_us: number, after_us: number, change_us: number, change_points: number,
 *   within_noise: boolean}} Change
 * @typedef {{function: string, module: string, self: Change, total: Change}} Row
 * @typedef {{runs_before: number, sigmas: number, spread_factor: number}} Noise
 * @typedef {Document & {functions: Row[], noise: Noise, health: Health}} DiffDocument
 */

/** What the widths stand for, as multiples of the times before and after. */
const WIDTHS = [
  { id: "", label: "Both", parts: [0.5, 0.5] },
  { id: "before", label: "Before", parts: [1, 0] },
  { id: "after", label: "After", parts: [0, 1] },
];

/** @param {number[]} values */
function mean(values) {
  return values.reduce((a, b) => a + b) / values.length;
}

/**
 * As pp_change_of in analyze/diff/noise.c. After its width, a box has a variance and each run's time.
 * @param {number[]} sums
 * @param {Noise} noise
 */
function changeOf([, variance, ...times], { runs_before, sigmas, spread_factor }) {
  const [before, after] = [mean(times.slice(0, runs_before)), mean(times.slice(runs_before))];
  const squares = times.reduce((sum, time, run) => sum + (time - (run < runs_before ? before : after)) ** 2, 0);
  const margin = Math.max(sigmas * Math.sqrt(variance), spread_factor * Math.sqrt(squares));
  return { before, after, isNoise: Math.abs(after - before) <= margin };
}

/**
 * @param {Noise} noise
 * @returns {Brush}
 */
function makeBrush(noise) {
  const [grew, shrank, same] = ["grew", "shrank", "same"].map(color);
  return (context, box, x, y, width, height) => {
    const { before, after, isNoise } = changeOf(box.sums, noise);
    const strength = Math.round(25 + (75 * Math.abs(after - before)) / Math.max(before, after));
    context.fillStyle = isNoise ? same : `color-mix(in srgb, ${after > before ? grew : shrank} ${strength}%, ${same})`;
    context.fillRect(x, y, width, height);
  };
}

/**
 * @param {Box} box
 * @param {Boxes} boxes
 * @param {Noise} noise
 */
function describe(box, boxes, noise) {
  const { before, after, isNoise } = changeOf(box.sums, noise);
  const whole = changeOf(boxes.root.sums, noise);
  const ratio = before === 0 ? "new" : after === 0 ? "gone" : signed(after - before, (ns) => percent(ns, before));
  return [
    `${signed(after - before, duration)} (${ratio})${isNoise ? ", within noise" : ""}`,
    `before ${duration(before)}, ${percent(before, whole.before)}`,
    `after ${duration(after)}, ${percent(after, whole.after)}`,
    boxes.tree.modules[box.function],
  ].filter(Boolean);
}

/**
 * @param {"self" | "total"} key
 * @param {string} title
 * @returns {Column<Row>[]}
 */
function changeColumns(key, title) {
  const time = (/** @type {number} */ us) => duration(1000 * us);
  const tone = (/** @type {Change} */ { within_noise, change_us }) =>
    (within_noise ? "faint" : change_us > 0 ? "grew" : "shrank");
  return [
    { title: `${title} change`, type: "number", value: (row) => Math.abs(row[key].change_us),
      show: (row) => span(tone(row[key]), row[key].within_noise && "~ ", signed(row[key].change_us, time)) },
    { title: `${title} share`, type: "number", value: (row) => Math.abs(row[key].change_points),
      show: (row) => signed(Math.round(10 * row[key].change_points) / 10, (points) => `${points.toFixed(1)} pt`) },
    { title: `${title} before`, type: "number", value: (row) => row[key].before_us,
      show: (row) => time(row[key].before_us) },
    { title: `${title} after`, type: "number", value: (row) => row[key].after_us,
      show: (row) => time(row[key].after_us) },
  ];
}

/** @param {Row[]} rows */
function functionView(rows) {
  /** @type {Table<Row>} */
  const table = new Table([
    ...changeColumns("self", "Self"), ...changeColumns("total", "Total").slice(0, 2),
    { title: "Function", type: "name", value: (row) => row.function },
    { title: "Module", type: "word", value: (row) => row.module },
  ], {
    sort: "Self change",
    onSort: (sort) => state.set({ sort }, "replaceState"),
    onChoose: ({ function: name }) => state.set({ view: "", zoom: "", search: `^${escapePattern(name)}$` }),
  });
  fill(byId("view-functions"), table.element);
  const show = state.remember((/** @type {RegExp | null} */ pattern, /** @type {string} */ sort) =>
    table.show(rows.filter((row) => !pattern || pattern.test(row.function)), sort));
  return { id: "functions", title: "Functions", render: () => show(searchPattern(), state.get("sort")) };
}

export async function main() {
  const { document, columns } = await unpack();
  const data = /** @type {DiffDocument} */ (document);
  const tree = new Tree(data.strings, columns);
  const runs = Array.from({ length: columns.run_node_ns.length / tree.size }, (_, run) =>
    Float64Array.from(columns.run_node_ns.subarray(run * tree.size, (run + 1) * tree.size)));
  const [before, after] = [runs.slice(0, data.noise.runs_before), runs.slice(data.noise.runs_before)]
    .map((side) => side[0].map((_, node) => mean(side.map((times) => times[node]))));
  const sides = tree.weigh([before, after]).total;
  const variance = Float64Array.from(columns.node_deviation_ns, (deviation) => deviation ** 2);
  const chosenWidth = () => WIDTHS.find(({ id }) => id === state.get("width")) ?? WIDTHS[0];
  const weigh = state.remember((/** @type {number[]} */ [early, late]) =>
    tree.weigh([before.map((time, node) => early * time + late * after[node]), variance, ...runs]));
  const flame = new Flame(tree, {
    paint: () => makeBrush(data.noise),
    describe: (box, boxes) => describe(box, boxes, data.noise),
    open: (box) => state.set({ view: "functions", search: `^${escapePattern(tree.names[box.function])}$` }),
  });
  const buttons = WIDTHS.map(({ id, label }) =>
    make("button", { className: "control", id: `width-${id}`, onclick: () => state.set({ width: id }) }, label));
  byId("recording").remove();
  fill(byId("legend"), swatch("grew", "grew"), swatch("shrank", "shrank"), swatch("same", "within noise"),
    span("key", "Widths:", ...buttons));

  start(data, [
    { id: "flame", title: "Flame graph", render: () => flame.render(weigh(chosenWidth().parts), searchMatches(tree.names)) },
    functionView(data.functions),
    healthView(data.health),
  ], () => {
    const found = searchMatches(tree.names);
    const [early, late] = sides.map((total) => found && percent(tree.matchedWeight(total, found), total[0]));
    byId("matched").textContent = found ? `${early} matched before, ${late} after` : "";
    buttons.forEach((button, i) => { button.ariaPressed = String(WIDTHS[i] === chosenWidth()); });
  });
}
