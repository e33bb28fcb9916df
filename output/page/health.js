/* How far the recording can be trusted. It is about all of it, whatever is selected. */
import { byId, cards, fill, make, span } from "page/dom.js";

/** @import { View } from "page/shell.js" */

/**
 * @typedef {object} Health
 * @property {[caption: string, figure: string][]} figures
 * @property {string[]} warnings that data is missing or misleading
 * @property {string[]} notes
 */

/**
 * @param {Health} health
 * @returns {View}
 */
export function healthView({ figures, warnings, notes }) {
  const list = (/** @type {string} */ className, /** @type {string[]} */ sentences) =>
    sentences.length > 0 && make("ul", { className }, ...sentences.map((sentence) => make("li", {}, sentence)));
  const count = warnings.length + notes.length;
  fill(byId("view-health"), cards(figures), list("warnings", warnings), list("notes", notes),
    count === 0 && make("p", {}, "There is nothing to warn of."));
  const badge = count > 0 && span(warnings.length > 0 ? "badge serious" : "badge", String(count));
  return { id: "health", title: "Health", badge, render() {} };
}
