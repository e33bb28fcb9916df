/* The flame graph: drawing the rows that are in view, and moving about by pointer and keyboard. */
import { Boxes, lineage } from "page/boxes.js";
import { blankCanvas, byId, color, fill, make, onKey, showTip, span } from "page/dom.js";
import { fit } from "page/labels.js";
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

export class Flame {
  #scroller = byId("flame");
  #canvas = make("canvas");
  #extent = make("div", {}, this.#canvas);
  /** @type {Cell[][]} */
  #rows = [];
  /** @type {boolean[] | null} */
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
    byId("search").addEventListener("keydown", (event) =>
      onKey(event, { Enter: () => this.#visitMatch(event.shiftKey ? -1 : 1) }));
    byId("open").onclick = () => this.#open();
  }

  /**
   * @param {Weights} weights
   * @param {boolean[] | null} matches by function, if there is a search
   */
  render(weights, matches) {
    const boxes = this.boxesFor(weights, Boolean(state.get("inverted")));
    const zoomed = boxes.find(state.getNumbers("zoom"));
    const moved = zoomed !== this.#shown?.zoomed;
    const isFirst = !this.#shown;
    if (moved) this.#shown = { boxes, zoomed, cursor: zoomed };
    this.#matches = matches;
    byId("unzoom").hidden = zoomed === boxes.root;
    byId("nothing").hidden = boxes.root.sums[0] > 0;
    this.#draw();
    if (moved) this.#moveCursor(zoomed);
    if (isFirst) this.#scrollToZoomed(zoomed);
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
      for (const { box, x, width: full } of this.#rows[depth]) {
        const inner = full > 3 ? full - 1 : full * 0.8;
        const matched = box?.parent && this.#matches?.[box.function];
        context.globalAlpha = depth < zoomed.depth || (this.#matches && !matched) ? 0.45 : 1;
        context.fillStyle = matched ? match : narrow;
        if (box && !matched) brush(context, box, x, y, inner, ROW_PX - 1);
        else context.fillRect(x, y, inner, ROW_PX - 1);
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
      showTip(event, cell ? ["Functions too narrow to draw. Zoom in on the box above."] : null);
      return;
    }
    const name = span("name", this.tree.names[cell.box.function]);
    showTip(event, [name, ...this.style.describe(cell.box, this.#shown.boxes)]);
  }

  /** @param {Box | null | undefined} box */
  #moveCursor(box) {
    if (!box || !this.#shown) return;
    this.#shown.cursor = box;
    const details = this.style.describe(box, this.#shown.boxes).join("  ·  ");
    fill(byId("cursor"), span("name", this.tree.names[box.function]), span("faint", details));
    byId("open").hidden = !box.parent;
    const lowest = (box.depth + 2) * ROW_PX - this.#scroller.clientHeight;
    this.#scroller.scrollTop = Math.min(Math.max(this.#scroller.scrollTop, lowest), box.depth * ROW_PX);
  }

  /** @param {1 | -1} step */
  #visitMatch(step) {
    if (!this.#shown || !this.#matches || this.#scroller.clientWidth === 0) return;
    const found = this.#shown.boxes.matching(this.#matches);
    const at = found.indexOf(this.#shown.zoomed);
    const next = found.at(at < 0 ? 0 : (at + step) % found.length);
    if (!next) return;
    zoomTo(next);
    this.#scrollToZoomed(next);
  }

  /** @param {Box} zoomed */
  #scrollToZoomed(zoomed) {
    this.#scroller.scrollTop = (zoomed.depth - CALLERS_SHOWN) * ROW_PX;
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

/** @param {Box} box */
function zoomTo(box) {
  state.set({ zoom: state.fromNumbers(lineage(box).slice(1).map((above) => above.function)) });
}
