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
 * @param {string[]} titles of the rows' cells, and then of their text
 * @param {ListingRow[]} rows
 * @param {Scale} scale
 */
export function listing(titles, rows, scale) {
  const heaviest = rows.reduce((most, { cost }) => Math.max(most, cost?.total ?? 0), 0);
  const body = make("tbody");
  for (const [index, { cost, cells, text, followsGap }] of rows.entries()) {
    const row = make("tr", {}, weightCell(cost?.total, scale), weightCell(cost?.self, scale),
      ...cells.map((cell) => make("td", { className: "faint" }, cell)), make("td", {}, make("code", {}, ...text)));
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
    if (row) box.scrollTop += row.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
  }
}
