/* The flame graph: drawing the rows that are in view, and moving about by pointer and keyboard. */
import { Boxes, lineage } from "page/boxes.js";
import { blankCanvas, byId, color, fill, make, onKey, showTip, span } from "page/dom.js";
import { brief, fit, rulerFor } from "page/labels.js";
import { Matches, onStep, WIDEST_MATCH } from "page/matches.js";
import * as state from "page/state.js";

/** @import { Box, Cell } from "page/boxes.js" */
/** @import { Tree, Weights } from "page/tree.js" */

/**
 * How a page draws and describes a box. `paint` is called once for each redraw, and returns the
 * function that fills each box.
 * @typedef {object} Style
 * @property {() => Brush} paint
 * @property {(box: Box, boxes: Boxes) => string[]} describe
 * @property {(box: Box) => void} open shows the box's function in the table
 * @typedef {(context: CanvasRenderingContext2D, box: Box, x: number, y: number, width: number,
 *   height: number) => void} Brush
 */

const ROW_PX = 18;
const TEXT_PAD_PX = 4;
const CALLERS_SHOWN = 5;
/** The least width of a match. */
const MARK_PX = 3;
const TIP_LETTERS = 400;
/** Of the footer, for the name. */
const NAME_PART = 0.6;

export class Flame {
  #scroller = byId("flame");
  #canvas = make("canvas");
  #extent = make("div", {}, this.#canvas);
  /** @type {Cell[][]} */
  #rows = [];
  /** @type {Matches | null} */
  #matches = null;
  /** @type {{boxes: Boxes, zoomed: Box, cursor: Box} | null} */
  #shown = null;

  /**
   * @param {Tree} tree
   * @param {Style} style
   */
  constructor(tree, style) {
    this.tree = tree;
    this.style = style;
    this.boxesFor = state.memoize((/** @type {Weights} */ weights, /** @type {boolean} */ inverted) =>
      new Boxes(tree, weights, inverted));
    this.rowsFor = state.memoize(
      (/** @type {Boxes} */ boxes, /** @type {Box} */ zoomed, /** @type {number} */ width) =>
        boxes.layOut(zoomed, width));
    this.matchesFor = state.memoize((/** @type {Boxes} */ boxes, /** @type {boolean[] | null} */ byFunction) =>
      byFunction && new Matches(boxes, byFunction));

    fill(this.#scroller, this.#extent);
    for (const type of ["scroll", "focus", "blur"])
      this.#scroller.addEventListener(type, () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.#canvas.addEventListener("pointerleave", (event) => showTip(event, null));
    this.#canvas.addEventListener("click", (event) => {
      const box = this.#cellAt(event)?.box;
      showTip(event, null);
      if (box) zoomTo(box);
    });
    byId("unzoom").onclick = () => state.set({ zoom: "" });
    onStep((step) => this.#visitMatch(step));
    byId("open").onclick = () => this.#open();
  }

  /**
   * @param {Weights} weights
   * @param {boolean[] | null} byFunction what matches, if there is a search
   */
  render(weights, byFunction) {
    const boxes = this.boxesFor(weights, Boolean(state.get("inverted")));
    const matches = this.matchesFor(boxes, byFunction);
    const match = state.get("zoom") === WIDEST_MATCH ? matches?.boxes.at(0) : undefined;
    const zoomed = match ?? boxes.find(state.getNumbers("zoom"));
    const isNewSearch = matches !== this.#matches;
    const moved = zoomed !== this.#shown?.zoomed;
    const isFirst = !this.#shown;
    if (moved) this.#shown = { boxes, zoomed, cursor: zoomed };
    this.#matches = matches;
    byId("unzoom").hidden = zoomed === boxes.root;
    byId("nothing").hidden = boxes.root.sums[0] > 0;
    byId("steps").hidden = !matches?.boxes.length;
    byId("step").textContent = matches?.describe(zoomed) ?? "";
    this.#draw();
    if (moved) this.#moveCursor(zoomed);
    if (isFirst || (moved && match)) this.#scrollToDepth(zoomed.depth);
    if (isNewSearch) this.#revealMatch();
  }

  /**
   * Whether a cell is a match, or has one among or below the boxes that it stands for.
   * @param {Cell} cell
   */
  #isMarked({ box, narrow = [] }) {
    const matches = this.#matches;
    return Boolean(matches && (box ? box.parent && matches.byFunction[box.function] : narrow.some((one) => matches.holders.has(one))));
  }

  /** Scroll to the widest match, unless it or one nearly as wide is in view. */
  #revealMatch() {
    const { scrollTop, clientHeight } = this.#scroller;
    const widths = this.#rows.map((row) =>
      row.reduce((most, cell) => (this.#isMarked(cell) ? Math.max(most, cell.box ? cell.width : 1) : most), 0));
    const widest = widths.reduce((a, b) => Math.max(a, b), 0);
    const inView = widths.slice(Math.ceil(scrollTop / ROW_PX), Math.floor((scrollTop + clientHeight) / ROW_PX));
    if (widest > 0 && !inView.some((width) => width > widest / 4)) this.#scrollToDepth(widths.indexOf(widest));
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#scroller;
    if (!this.#shown || width === 0) return;
    const { boxes, zoomed, cursor } = this.#shown;
    this.#rows = boxes.root.sums[0] > 0 ? this.rowsFor(boxes, zoomed, width) : [];
    this.#extent.style.height = `${Math.max(this.#rows.length * ROW_PX, height)}px`;

    const top = this.#scroller.scrollTop;
    const context = blankCanvas(this.#canvas, width, height);
    const brush = this.style.paint();
    const [ink, narrow, match] = ["box-ink", "narrow", "match"].map(color);
    context.font = getComputedStyle(this.#scroller).font;
    context.textBaseline = "middle";
    const last = Math.min(Math.ceil((top + height) / ROW_PX), this.#rows.length);
    for (let depth = Math.max(Math.floor(top / ROW_PX), 0); depth < last; depth++) {
      const y = depth * ROW_PX - top;
      for (const cell of this.#rows[depth]) {
        const { box, x, width: full } = cell;
        const inner = full > 3 ? full - 1 : full * 0.8;
        const matched = this.#isMarked(cell);
        context.globalAlpha = depth < zoomed.depth || (this.#matches && !matched) ? 0.45 : 1;
        context.fillStyle = narrow;
        if (!box) context.fillRect(x, y, inner, ROW_PX - 1);
        else if (!matched) brush(context, box, x, y, inner, ROW_PX - 1);
        context.fillStyle = match;
        // It grows to the left, where no later box is drawn over it.
        const mark = Math.max(box ? inner : 0, MARK_PX);
        if (matched) context.fillRect(Math.max(Math.min(x + inner - mark, x), 0), y, mark, ROW_PX - 1);
        if (!box) continue;
        context.globalAlpha = Math.max(context.globalAlpha, 0.75);
        context.fillStyle = context.strokeStyle = ink;
        const label = fit(context, this.tree.names[box.function], inner - 2 * TEXT_PAD_PX);
        if (label) context.fillText(label, x + TEXT_PAD_PX, y + ROW_PX / 2);
        if (box === cursor && document.activeElement === this.#scroller)
          context.strokeRect(x + 0.5, y + 0.5, Math.max(inner - 1, 1), ROW_PX - 2);
      }
    }
  }

  /** @param {MouseEvent} event */
  #cellAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.#scroller.scrollTop) / ROW_PX)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const cell = this.#cellAt(event);
    this.#canvas.style.cursor = cell?.box ? "pointer" : "";
    if (!cell?.box || !this.#shown) {
      showTip(event, cell ? ["Functions too narrow to draw. Zoom in on the box above.",
        this.#isMarked(cell) && "The search finds one here or below."] : null);
      return;
    }
    const name = span("name", brief(this.tree.names[cell.box.function], TIP_LETTERS));
    showTip(event, [name, ...this.style.describe(cell.box, this.#shown.boxes)]);
  }

  /** @param {Box | null | undefined} box */
  #moveCursor(box) {
    if (!box || !this.#shown) return;
    this.#shown.cursor = box;
    const details = this.style.describe(box, this.#shown.boxes).join("  ·  ");
    const name = make("span", { className: "name", title: this.tree.names[box.function] });
    fill(byId("cursor"), name, span("faint clipped", details));
    name.textContent = fit(rulerFor(name), name.title, NAME_PART * this.#scroller.clientWidth);
    byId("open").hidden = !box.parent;
    const lowest = (box.depth + 2) * ROW_PX - this.#scroller.clientHeight;
    this.#scroller.scrollTop = Math.min(Math.max(this.#scroller.scrollTop, lowest), box.depth * ROW_PX);
  }

  /** @param {1 | -1} step */
  #visitMatch(step) {
    if (!this.#shown || !this.#matches || this.#scroller.clientWidth === 0) return;
    const next = this.#matches.after(this.#shown.zoomed, step);
    if (!next) return;
    zoomTo(next, "step");
    this.#scrollToDepth(next.depth);
  }

  /** @param {number} depth */
  #scrollToDepth(depth) {
    this.#scroller.scrollTop = (depth - CALLERS_SHOWN) * ROW_PX;
  }

  #open() {
    if (this.#shown?.cursor.parent) this.style.open(this.#shown.cursor);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.#shown) return;
    const { cursor, zoomed } = this.#shown;
    const boxesAt = (/** @type {number} */ depth) =>
      (this.#rows[depth] ?? []).flatMap(({ box }) => (box ? [box] : []));
    const row = boxesAt(cursor.depth);
    const callees = boxesAt(cursor.depth + 1).filter(({ parent }) => parent === cursor);
    const move = (/** @type {Box | null | undefined} */ box) => () => {
      this.#moveCursor(box);
      this.#draw();
    };
    onKey(event, {
      ArrowUp: move(cursor.parent),
      ArrowDown: move(callees.sort((a, b) => b.sums[0] - a.sums[0])[0]),
      ArrowLeft: move(row[row.indexOf(cursor) - 1]),
      ArrowRight: move(row[row.indexOf(cursor) + 1]),
      Enter: () => zoomTo(cursor),
      Backspace: () => zoomTo(zoomed.parent ?? zoomed),
      d: () => this.#open(),
    });
  }
}

/**
 * @param {Box} box
 * @param {string} [action] for the history
 */
function zoomTo(box, action) {
  state.set({ zoom: state.fromNumbers(lineage(box).slice(1).map((above) => above.function)) }, action);
}
