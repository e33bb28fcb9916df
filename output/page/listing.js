/* A table of source lines or instructions in their own order, with the weight of each. */
import { make } from "page/dom.js";
import { percent } from "page/units.js";

/** @import { Child } from "page/dom.js" */

/**
 * @typedef {{self: number, total: number}} Amounts
 * @typedef {{cost?: Amounts, cells: string[], text: Child[], followsGap: boolean}} ListingRow
 *
 * Bars are parts of `chosen`, the function's total. `whole` is the selection's.
 * @typedef {{format: (weight: number) => string, chosen: number, whole: number}} Scale
 */

const MAX_HANG = 14;
/** How far below the top of its listing the heaviest row is put. A low panel shows only the top. */
const REVEALED_AT_PX = 100;

/**
 * @param {number | undefined} weight
 * @param {Scale} scale
 */
function weightCell(weight, scale) {
  if (!weight) return make("td");
  const cell = make("td", { className: "weight", title: `${percent(weight, scale.whole)} of all` }, scale.format(weight));
  cell.style.setProperty("--part", `${(100 * weight) / scale.chosen}%`);
  return cell;
}

/**
 * The rest of a line that wraps is indented further than its start, as far as there is room.
 * @param {Child[]} text
 */
function textCell(text) {
  const code = make("code", {}, ...text);
  const indentation = Math.max(code.textContent?.search(/[^ ]/) ?? 0, 0);
  code.style.setProperty("--hang", `${Math.min(indentation + 2, MAX_HANG)}ch`);
  return make("td", {}, code);
}

/**
 * @param {string[]} titles of the rows' cells, and then of their text
 * @param {ListingRow[]} rows
 * @param {Scale} scale
 */
export function listing(titles, rows, scale) {
  const heaviest = rows.reduce((most, { cost }) => Math.max(most, cost?.total ?? 0), 0);
  const body = make("tbody");
  for (const [index, { cost, cells, text, followsGap }] of rows.entries()) {
    const row = make("tr", {}, weightCell(cost?.total, scale), weightCell(cost?.self, scale),
      ...cells.map((cell) => make("td", { className: "faint" }, cell)), textCell(text));
    row.classList.toggle("heaviest", cost?.total === heaviest);
    row.classList.toggle("after-gap", followsGap && index > 0);
    body.append(row);
  }
  const head = make("tr", {}, ...["Total", "Self", ...titles].map((title) => make("th", {}, title)));
  return make("div", { className: "listing", tabIndex: 0 }, make("table", {}, make("thead", {}, head), body));
}

/**
 * Scroll each listing in `panel`, and not the panel itself, until its heaviest row shows.
 * @param {HTMLElement} panel
 */
export function revealHeaviest(panel) {
  for (const box of panel.querySelectorAll(".listing")) {
    const row = box.querySelector(".heaviest");
    if (row) box.scrollTop += row.getBoundingClientRect().top - box.getBoundingClientRect().top - REVEALED_AT_PX;
  }
}
