/* The page of `preprof export --format html`: its views, and the colours of its flame graph. */
import { unpack } from "page/data.js";
import { byId, color, fill, make, onKey, swatch } from "page/dom.js";
import { Flame } from "page/flame.js";
import { Functions } from "page/functions.js";
import { healthView } from "page/health.js";
import { Model } from "page/model.js";
import { heaviestPlace } from "page/places.js";
import { collectionView, compilationView } from "page/runtime.js";
import { CPU_MODES, KERNEL_PART, OFF_CPU_PART, STATES, TRAPPED_PART } from "page/samples.js";
import { searchMatches, start } from "page/shell.js";
import * as state from "page/state.js";
import { Timeline } from "page/timeline.js";
import { KINDS } from "page/tree.js";
import { counted, duration, percent } from "page/units.js";

/** @import { Box, Boxes } from "page/boxes.js" */
/** @import { Brush } from "page/flame.js" */
/** @import { ProfileDocument } from "page/model.js" */
/** @import { Tree } from "page/tree.js" */

/** @type {Record<string, string>} */
const KIND_LABELS = {
  native: "native", inlined: "inlined", jit: "JIT", stitched: "stitched", inferred: "tail call or folded",
};
const STRIPE_PX = 3;
const QUOTED_LETTERS = 160;

/**
 * A number from 0 to 1 that is always the same for one text.
 * @param {string} text
 */
function hashFraction(text) {
  let hash = 0;
  for (let i = 0; i < Math.min(text.length, 64); i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return (hash >>> 0) / 2 ** 32;
}

/**
 * A box has the colour of its kind, in a shade that its module and name pick, unless most of its
 * time is trapped or off the CPU. If its time is mixed, a stripe at its foot shows the parts.
 * @param {Tree} tree
 * @returns {Brush}
 */
function makeBrush(tree) {
  const [offCpu, trapped] = ["off-cpu", "trapped-frame"].map(color);
  const ends = KINDS.map((kind) => [color(kind), color(`${kind}-other`)]);
  return (context, box, x, y, width, height) => {
    const [one, other] = ends[box.kind];
    const mix = 10 * Math.round(5 * hashFraction(tree.modules[box.function]))
      + 10 * Math.round(5 * hashFraction(tree.names[box.function]));
    const [time, , offTime = 0, trappedTime = 0] = box.sums;
    /** @type {[string, number][]} */
    const parts = [[`color-mix(in srgb, ${one} ${mix}%, ${other})`, time - offTime - trappedTime],
      [trapped, trappedTime], [offCpu, offTime]];
    const [mainColor, mainTime] = parts.reduce((most, part) => (part[1] > most[1] ? part : most));
    context.fillStyle = mainColor;
    context.fillRect(x, y, width, height);
    if ((width * (time - mainTime)) / time < 1) return;
    for (const [partColor, partTime] of parts) {
      context.fillStyle = partColor;
      context.fillRect(x, y + height - STRIPE_PX, (width * partTime) / time, STRIPE_PX);
      x += (width * partTime) / time;
    }
  };
}

/** The heaviest source line of a box. */
const describeLine = state.memoize((/** @type {Box} */ box, /** @type {Boxes} */ boxes, /** @type {Model} */ model) => {
  const place = heaviestPlace(model, boxes.nodesOf(box));
  if (!place) return "";
  const quote = `${place.isVerified ? "" : " (unverified)"}: ${place.text.slice(0, QUOTED_LETTERS)}`;
  return `${percent(place.weight, box.sums[0])} of it at ${place.label}${place.text && quote}`;
});

/**
 * @param {Box} box
 * @param {Boxes} boxes
 * @param {Model} model
 */
function describe(box, boxes, model) {
  const { format } = model;
  const [weight] = box.sums;
  const own = boxes.childrenOf(box).reduce((left, child) => left - child.sums[0], weight);
  const lines = [
    `${format(weight)}, ${percent(weight, boxes.root.sums[0])}`,
    !boxes.inverted && own >= 1 && `self ${format(own)}`,
    describeLine(box, boxes, model),
    box.sums[KERNEL_PART] > 0 && `${percent(box.sums[KERNEL_PART], weight)} of it in the kernel`,
    box.sums[OFF_CPU_PART] > 0 && `${percent(box.sums[OFF_CPU_PART], weight)} of it off the CPU`,
    box.sums[TRAPPED_PART] > 0 && `${percent(box.sums[TRAPPED_PART], weight)} of it trapped`,
    [KIND_LABELS[KINDS[box.kind]], boxes.tree.modules[box.function]].filter(Boolean).join(", "),
  ];
  return lines.flatMap((line) => (line ? [line] : []));
}

/**
 * The legend has only what the profile has.
 * @param {Model} model
 */
function showLegend({ tree, samples }) {
  const has = (/** @type {string} */ name) => samples.hasState[STATES.findIndex(({ id }) => id === name)];
  const kinds = Object.keys(KIND_LABELS).filter((kind) => tree.kind.includes(KINDS.indexOf(kind)));
  fill(byId("legend"), ...kinds.map((kind) => swatch(kind, KIND_LABELS[kind])),
    has("trapped") && swatch("trapped-frame", "trapped"),
    (has("blocked") || has("runnable")) && swatch("off-cpu", "off CPU"));
}

/**
 * Offer the measures. Returns what shows the chosen one.
 * @param {Model} model
 */
function offerMeasures(model) {
  const names = model.data.measures.map(({ name }) => name);
  const list = /** @type {HTMLSelectElement} */ (byId("measure"));
  const choose = (/** @type {string} */ name) => state.set({ measure: name === model.data.measure ? "" : name, zoom: "" });
  fill(list, ...names.map((name) => make("option", { value: name }, name)));
  byId("measures").hidden = names.length < 2;
  list.onchange = () => choose(list.value);
  addEventListener("keydown", (event) => {
    if (names.length > 1 && event.target !== byId("search"))
      onKey(event, { m: () => choose(names[(names.indexOf(list.value) + 1) % names.length]) });
  });
  return () => { list.value = model.measure().name; };
}

/** @param {Model} model */
function describeSelection(model) {
  const { total: [total], count, peakTime } = model.selection().weights;
  const amount = [model.format(total[0]), model.measure().words].filter(Boolean).join(" ");
  if (!count) return "No samples";
  return `${amount}${peakTime === null ? "" : `, after ${duration(peakTime)},`} in ${counted(count, "sample")}`;
}

/**
 * The shares of the CPU time, if the recording tells them.
 * @param {number[]} byCpuMode
 */
function describeCpuModes(byCpuMode) {
  const [user, kernel, untold] = byCpuMode;
  if (user + kernel === 0) return "";
  return CPU_MODES.slice(0, untold > 0 ? 3 : 2)
    .map((name, mode) => `${name} ${percent(byCpuMode[mode], user + kernel + untold)}`).join(", ");
}

export async function main() {
  const { document, columns } = await unpack();
  const model = new Model(/** @type {ProfileDocument} */ (document), columns);
  const { data, tree, format } = model;
  const timeline = new Timeline(model);
  const functions = new Functions(model);
  const flame = new Flame(tree, {
    paint: () => makeBrush(tree),
    describe: (box, boxes) => describe(box, boxes, model),
    open(box) {
      functions.choose(box.function);
      byId("detail").focus();
    },
  });
  const weights = () => model.selection().weights;
  const matches = () => searchMatches(tree.names);
  const showMeasure = offerMeasures(model);
  showLegend(model);
  model.choice.addControls();

  start(data, [
    { id: "flame", title: "Flame graph", render: () => flame.render(weights(), matches()) },
    { id: "functions", title: "Functions", render: () => functions.render(weights(), matches()) },
    ...(data.collections.length + model.untimed.length > 0 ? [collectionView(model)] : []),
    ...(data.compilations.length > 0 ? [compilationView(model)] : []),
    healthView(data.health),
  ], () => {
    const { total: [total] } = weights();
    const found = matches();
    const matched = found && tree.matchedWeight(total, found);
    timeline.render();
    showMeasure();
    model.choice.render(weights());
    byId("cpu-modes").textContent = describeCpuModes(weights().byCpuMode);
    byId("selected").textContent = describeSelection(model);
    byId("matched").textContent =
      matched === null ? "" : `${percent(matched, total[0])} matched (${format(matched)})`;
  });
}
