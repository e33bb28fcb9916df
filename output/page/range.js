/* Time along the timeline: its axis, and choosing a range by dragging or with the keyboard. */
import { byId, fill, onKey, span } from "page/dom.js";
import { fromRange, getRange } from "page/model.js";
import * as state from "page/state.js";
import { duration, moment } from "page/units.js";

/** @import { Range } from "page/samples.js" */

const CLICK_PX = 4;
const TICK_PX = 80;
/** If the other views take longer than this to follow a drag, they wait for its end. */
const FOLLOW_MS = 40;

export class RangePicker {
  #axis = byId("axis");
  #wasDrag = false;
  isDragging = false;

  /**
   * @param {Range} whole
   * @param {(click: PointerEvent) => Range | null} pick what a click on a lane selects
   */
  constructor(whole, pick) {
    this.whole = whole;
    this.pick = pick;
    byId("rows").addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event));
    // A drag that ends on the heading on which it began must not choose that process as well.
    byId("rows").addEventListener("click", (event) => {
      if (this.#wasDrag && event.detail > 0) event.stopPropagation();
    }, { capture: true });
    byId("timeline").addEventListener("keydown", (event) => this.#press(event));
    byId("magnify").onclick = magnify;
    byId("whole").onclick = () => state.set({ window: "" });
  }

  /** The times at the two edges of the timeline. */
  window() {
    return getRange("window") ?? this.whole;
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const [from, to] = this.window();
    const { left, width } = this.#axis.getBoundingClientRect();
    return from + (to - from) * Math.min(Math.max((clientX - left) / width, 0), 1);
  }

  render() {
    const [from, to] = this.window();
    const least = ((to - from) * TICK_PX) / Math.max(this.#axis.clientWidth, TICK_PX);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let tick = Math.ceil(from / step); tick * step < to - least / 2; tick++) {
      ticks.push(span("tick", moment(tick * step, step)));
      ticks[ticks.length - 1].style.left = this.#place(tick * step);
    }
    fill(this.#axis, ...ticks);
    const range = getRange("range");
    this.#shade(range);
    byId("magnify").hidden = !range || state.get("range") === state.get("window");
    byId("whole").hidden = !getRange("window");
  }

  /** @param {number} time */
  #place(time) {
    const [from, to] = this.window();
    return `${100 * Math.min(Math.max((time - from) / (to - from), 0), 1)}%`;
  }

  /** @param {Range | null} range */
  #shade(range) {
    byId("shade").hidden = !range;
    byId("range").classList.toggle("hint", !range);
    byId("range").textContent = "Drag to select a range";
    if (!range) return;
    const [from, to] = range;
    byId("shade").style.setProperty("--from", this.#place(from));
    byId("shade").style.setProperty("--to", this.#place(to));
    const step = (to - from) / 100;
    byId("range").textContent = `${moment(from, step)} to ${moment(to, step)} (${duration(to - from)})`;
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    const [anchor, before] = [this.timeAt(down.clientX), state.get("range")];
    const listening = new AbortController();
    const { signal } = listening;
    let follows = true;
    /** @type {(event: PointerEvent) => Range | null} */
    const rangeTo = ({ clientX }) => {
      const time = this.timeAt(clientX);
      const isClick = Math.abs(clientX - down.clientX) < CLICK_PX || time === anchor;
      return isClick ? null : [Math.min(anchor, time), Math.max(anchor, time)];
    };
    const finish = (/** @type {string} */ range) => {
      listening.abort();
      this.isDragging = false;
      state.set({ range });
    };
    this.isDragging = true;
    addEventListener("pointermove", (event) => {
      const range = rangeTo(event);
      const start = performance.now();
      if (range && follows) state.preview({ range: fromRange(range) });
      else if (range) this.#shade(range);
      follows &&= performance.now() - start < FOLLOW_MS;
    }, { signal });
    addEventListener("pointerup", (event) => {
      const dragged = rangeTo(event);
      const range = dragged ?? this.pick(down);
      const isOnLane = down.target instanceof Element && down.target.closest(".track");
      this.#wasDrag = dragged !== null;
      finish(range ? fromRange(range) : isOnLane ? "" : before);
    }, { signal });
    addEventListener("pointercancel", () => finish(before), { signal });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [first, last] = this.window();
    const step = (last - first) / 20;
    const range = getRange("range");
    /** The first press makes a range. Later ones move it, or with Shift only its end. */
    const nudge = (/** @type {number} */ by) => () => {
      let [from, to] = range ?? (by > 0 ? [first, first + step] : [last - step, last]);
      if (range && event.shiftKey) {
        to = Math.min(Math.max(to + by, from + step / 4), last);
      } else if (range) {
        const shift = Math.min(Math.max(by, first - from), last - to);
        [from, to] = [from + shift, to + shift];
      }
      state.set({ range: fromRange([from, to]) }, "nudge");
    };
    onKey(event, { ArrowLeft: nudge(-step), ArrowRight: nudge(step), z: magnify });
  }
}

/** Fill the timeline with the range, or if it does already, show everything again. */
function magnify() {
  state.set({ window: state.get("window") === state.get("range") ? "" : state.get("range") });
}
