/* The page of `preprof diff`: a flame graph of both sides, coloured by change, and the table. */
import { unpack, weightColumn } from "page/data.js";
import { byId, color, fill, make, span, swatch } from "page/dom.js";
import { Flame } from "page/flame.js";
import { healthView } from "page/health.js";
import { findInGraph } from "page/matches.js";
import { escapePattern } from "page/patterns.js";
import { searchMatches, start } from "page/shell.js";
import * as state from "page/state.js";
import { Table } from "page/table.js";
import { Tree } from "page/tree.js";
import { formatValue, percent, signed, UNITS } from "page/units.js";

/** @import { Box, Boxes } from "page/boxes.js" */
/** @import { Document } from "page/data.js" */
/** @import { Brush } from "page/flame.js" */
/** @import { Health } from "page/health.js" */
/** @import { Column } from "page/table.js" */
/** @import { Unit } from "page/units.js" */

/**
 * The changes are those of `preprof diff --json`, whose other keys name their unit: "before_us".
 * @typedef {{change_points: number, within_noise: boolean} & Record<string, number>} Change
 * @typedef {{function: string, module: string, self: Change, total: Change}} Row
 * @typedef {{runs_before: number, sigmas: number, spread_factor: number}} Noise
 * @typedef {Document & {functions: Row[], noise: Noise, health: Health}} DiffDocument
 */

/** What the widths stand for, as multiples of the weights before and after. */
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
 * As pp_change_of in analyze/diff/noise.c. After its width, a box has a variance and each run's weight.
 * @param {number[]} sums
 * @param {Noise} noise
 */
function changeOf([, variance, ...weights], { runs_before, sigmas, spread_factor }) {
  const [before, after] = [mean(weights.slice(0, runs_before)), mean(weights.slice(runs_before))];
  const squares = weights.reduce((sum, one, run) => sum + (one - (run < runs_before ? before : after)) ** 2, 0);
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
 * @param {DiffDocument} data
 */
function describe(box, boxes, { noise, kind }) {
  const format = (/** @type {number} */ weight) => formatValue(kind.unit, weight);
  const { before, after, isNoise } = changeOf(box.sums, noise);
  const whole = changeOf(boxes.root.sums, noise);
  const ratio = before === 0 ? "new" : after === 0 ? "gone" : signed(after - before, (delta) => percent(delta, before));
  return [
    `${signed(after - before, format)} (${ratio})${isNoise ? ", within noise" : ""}`,
    `before ${format(before)}, ${percent(before, whole.before)}`,
    `after ${format(after)}, ${percent(after, whole.after)}`,
    boxes.tree.modules[box.function],
  ].filter(Boolean);
}

/**
 * @param {"self" | "total"} key
 * @param {string} title
 * @param {Unit} unit
 * @returns {Column<Row>[]}
 */
function changeColumns(key, title, unit) {
  const { exportedSuffix, exportedScale } = UNITS[unit];
  const format = (/** @type {number} */ weight) => formatValue(unit, weight);
  const [before, after, change] = ["before", "after", "change"].map((stem) =>
    (/** @type {Row} */ row) => exportedScale * row[key][`${stem}_${exportedSuffix}`]);
  const tone = (/** @type {Row} */ row) => (row[key].within_noise ? "faint" : change(row) > 0 ? "grew" : "shrank");
  return [
    { title: `${title} change`, type: "number", value: (row) => Math.abs(change(row)),
      show: (row) => span(tone(row), row[key].within_noise && "~ ", signed(change(row), format)) },
    { title: `${title} share`, type: "number", value: (row) => Math.abs(row[key].change_points),
      show: (row) => signed(Math.round(10 * row[key].change_points) / 10, (points) => `${points.toFixed(1)} pt`) },
    { title: `${title} before`, type: "number", value: before, show: (row) => format(before(row)) },
    { title: `${title} after`, type: "number", value: after, show: (row) => format(after(row)) },
  ];
}

/** @param {DiffDocument} data */
function functionView({ functions: rows, kind: { unit } }) {
  const [selfChange, ...selfDetails] = changeColumns("self", "Self", unit);
  const [totalChange, totalShare] = changeColumns("total", "Total", unit);
  /** @type {Table<Row>} */
  const table = new Table([
    selfChange, totalChange,
    { title: "Function", type: "name", value: (row) => row.function },
    { title: "Module", type: "word", value: (row) => row.module },
    ...selfDetails, totalShare,
  ], {
    sort: "Self change",
    onSort: (sort) => state.set({ sort }, "sort"),
    onChoose: ({ function: name }) => findInGraph(name),
  });
  fill(byId("view-functions"), table.element);
  const names = rows.map((row) => row.function);
  const show = state.memoize((/** @type {boolean[] | null} */ matches, /** @type {string} */ sort) =>
    table.show(rows.filter((_, i) => !matches || matches[i]), sort));
  return { id: "functions", title: "Functions", render: () => show(searchMatches(names), state.get("sort")) };
}

export async function main() {
  const { document, columns } = await unpack();
  const data = /** @type {DiffDocument} */ (document);
  const tree = new Tree(data.strings, columns);
  const [byRun, deviations] = ["run_node", "node_deviation"].map((stem) => weightColumn(columns, stem, data.kind.unit));
  const runs = Array.from({ length: byRun.length / tree.size }, (_, run) =>
    Float64Array.from(byRun.subarray(run * tree.size, (run + 1) * tree.size)));
  const [before, after] = [runs.slice(0, data.noise.runs_before), runs.slice(data.noise.runs_before)]
    .map((side) => side[0].map((_, node) => mean(side.map((weights) => weights[node]))));
  const sides = tree.weigh([before, after]).total;
  const variance = Float64Array.from(deviations, (deviation) => deviation ** 2);
  const chosenWidth = () => WIDTHS.find(({ id }) => id === state.get("width")) ?? WIDTHS[0];
  const weigh = state.memoize((/** @type {number[]} */ [early, late]) =>
    tree.weigh([before.map((weight, node) => early * weight + late * after[node]), variance, ...runs]));
  const flame = new Flame(tree, {
    paint: () => makeBrush(data.noise),
    describe: (box, boxes) => describe(box, boxes, data),
    open: (box) => state.set({ view: "functions", search: `^${escapePattern(tree.names[box.function])}$` }),
  });
  const buttons = WIDTHS.map(({ id, label }) =>
    make("button", { className: "control", id: `width-${id}`, onclick: () => state.set({ width: id }) }, label));
  byId("recording").remove();
  fill(byId("legend"), swatch("grew", "grew"), swatch("shrank", "shrank"), swatch("same", "within noise"),
    span("key", "Widths:", ...buttons));

  start(data, [
    { id: "flame", title: "Flame graph", render: () => flame.render(weigh(chosenWidth().parts), searchMatches(tree.names)) },
    functionView(data),
    healthView(data.health),
  ], () => {
    const found = searchMatches(tree.names);
    const [early, late] = sides.map((total) => found && percent(tree.matchedWeight(total, found), total[0]));
    byId("matched").textContent = found ? `${early} matched before, ${late} after` : "";
    buttons.forEach((button, i) => { button.ariaPressed = String(WIDTHS[i] === chosenWidth()); });
  });
}
