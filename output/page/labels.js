/* Fitting the name of a function into a box, a cell or a line. */
import { formsOf } from "page/names.js";

const NARROWEST_PX = 24;
/** No letter is narrower. Names can run to many thousands, which are slow to measure. */
const LETTER_PX = 3;

/**
 * The longest form of a name that fits, or else the start of the shortest.
 * @param {string} name
 * @param {(text: string) => number} excess its length over the room
 */
function shorten(name, excess) {
  if (excess(name) <= 1) return name;
  const forms = formsOf(name);
  let text = forms.find((form) => excess(form) <= 1);
  if (text !== undefined) return text;
  text = forms[forms.length - 1].replace(/^…/, "");
  for (let ratio = excess(text); ratio > 1 && text.length > 2; ratio = excess(text))
    text = `${text.slice(0, Math.max(Math.min(text.length / ratio, text.length - 1) - 1, 1))}…`;
  return text;
}

/**
 * The width of a text, but for one that is surely wider than `limit`, only some width above that.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} limit
 */
export function widthOf(context, text, limit) {
  return text.length * LETTER_PX > limit ? text.length * LETTER_PX : context.measureText(text).width;
}

/**
 * As much of a name as fits in `width` pixels.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} width
 */
export function fit(context, name, width) {
  return width < NARROWEST_PX ? "" : shorten(name, (text) => widthOf(context, text, width) / width);
}

/**
 * As much of a name as fits in so many letters.
 * @param {string} name
 * @param {number} letters
 */
export function brief(name, letters) {
  return shorten(name, (text) => text.length / letters);
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * A context that measures text as `element` shows it, until the next call.
 * @param {Element} element
 */
export function rulerFor(element) {
  const { fontWeight, fontSize, fontFamily } = getComputedStyle(element);
  ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
  return ruler;
}
