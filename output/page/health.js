/* How far the recording can be trusted. It is about all of it, whatever is selected. */
import { byId, cards, fill, make } from "page/dom.js";

/** @import { View } from "page/shell.js" */

/**
 * @typedef {object} Health
 * @property {[caption: string, figure: string][]} figures
 * @property {string[]} warnings that data is missing or misleading
 * @property {string[]} notes
 * @property {[module: string, time: string, advice: string][]} unnamed
 */

/**
 * @param {Health} health
 * @returns {View}
 */
export function healthView({ figures, warnings, notes, unnamed }) {
  const row = (/** @type {"td" | "th"} */ tag, /** @type {string[]} */ texts) =>
    make("tr", {}, ...texts.map((text) => make(tag, {}, text)));
  const list = (/** @type {string} */ className, /** @type {string[]} */ sentences) =>
    sentences.length > 0 && make("ul", { className }, ...sentences.map((sentence) => make("li", {}, sentence)));
  fill(byId("view-health"),
    cards(figures),
    list("warnings", warnings) || make("p", {}, "There is nothing to warn of."),
    list("notes", notes),
    unnamed.length > 0 && make("table", { className: "prose" },
      row("th", ["Code without names", "On the stack for", "How to get them"]),
      ...unnamed.map((texts) => row("td", texts))));
  return { id: "health", title: "Health", badge: warnings.length > 0 ? String(warnings.length) : "", render() {} };
}
