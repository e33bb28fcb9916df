/*
 * A sortable table. It draws rows as they are scrolled to, so that its length costs nothing.
 * Names get the room first: the columns after them are the ones that go out of view in a narrow window.
 */
import { arrowThrough, fill, make, onKey, span } from "page/dom.js";
import { fit, rulerFor, widthOf } from "page/labels.js";
import { percent } from "page/units.js";

/** @import { Child } from "page/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "share" | "word" | "name"} type decides its width and which way it sorts
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => Child} [show] if not the value itself, which for a name is shortened to fit
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {string} sort a column's title, after "-" for the reverse of its natural order
 * @property {(sort: string) => void} [onSort] if the caller keeps the order, as in the URL
 * @property {(row: Row) => void} [onChoose]
 * @property {boolean} [arrowsChoose]
 */

const BATCH_ROWS = 100;
/** What long names are given before any other column: this part of the table, up to so many pixels. */
const [NAMES_PART, NAMES_PX] = [0.5, 340];
/** On both sides of a cell together, as in the style sheet. */
const PADDING_PX = 16;

/** @template Row */
export class Table {
  #body = make("tbody");
  #more = make("div", { className: "more" });
  /** @type {Row[]} */
  #rows = [];
  /** The index of the first row that is drawn. */
  #first = 0;
  /** @type {(row: Row) => boolean} */
  #isChosen = () => false;
  #observer = new IntersectionObserver((entries) => {
    if (entries.some((entry) => entry.isIntersecting)) this.#addRows();
  });

  /**
   * @param {Column<Row>[]} columns
   * @param {Options<Row>} options
   */
  constructor(columns, options) {
    this.columns = columns;
    this.options = options;
    this.sort = options.sort;
    this.headings = columns.map(({ title, type }) => make("th", { className: type, scope: "col" },
      make("button", { onclick: () => this.#sortBy(title) }, title)));
    const head = make("thead", {}, make("tr", {}, ...this.headings));
    this.element = make("div", { className: "table" }, make("table", {}, head, this.#body), this.#more);
    this.element.onscroll = () => this.#addEarlierRows();
    arrowThrough(this.#body, "tr", ["ArrowUp", "ArrowDown"], (row) => options.arrowsChoose && row.click());
    new ResizeObserver(() => this.#fitNames()).observe(this.element, { box: "border-box" });
  }

  /**
   * @param {Row[]} rows
   * @param {string} [sort] the default order if it names no column
   */
  show(rows, sort = this.sort) {
    const indexOf = (/** @type {string} */ order) =>
      this.columns.findIndex(({ title }) => title === order.replace(/^-/, ""));
    this.sort = indexOf(sort) < 0 ? this.options.sort : sort;
    const index = indexOf(this.sort);
    const { type, value } = this.columns[index];
    const rising = (type === "word" || type === "name") !== this.sort.startsWith("-");
    const keyed = rows.map((row) => ({ row, key: value(row) }));
    keyed.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === rising ? -1 : 1));
    this.#rows = keyed.map(({ row }) => row);
    this.headings.forEach((heading, i) => {
      heading.ariaSort = i !== index ? null : rising ? "ascending" : "descending";
    });
    this.#drawFrom(0);
    this.element.scrollTop = 0;
    return this;
  }

  /**
   * In the present order.
   * @param {(row: Row) => boolean} isWanted
   */
  first(isWanted) {
    return this.#rows.find(isWanted);
  }

  /**
   * Mark the chosen row, and bring it into view.
   * @param {(row: Row) => boolean} isChosen
   */
  mark(isChosen) {
    const index = this.#rows.findIndex(isChosen);
    const lines = this.#body.rows;
    this.#isChosen = isChosen;
    if (index < 0) return;
    if (!lines[index - this.#first]) this.#drawFrom(Math.max(index - BATCH_ROWS / 2, 0));
    [...lines].forEach((line, i) => {
      line.ariaCurrent = String(this.#first + i === index);
      line.tabIndex = this.#first + i === index ? 0 : -1;
    });
    const { scrollLeft } = this.element;
    lines[index - this.#first].scrollIntoView({ block: "nearest" });
    this.element.scrollLeft = scrollLeft;
  }

  /** @param {string} title */
  #sortBy(title) {
    const sort = this.sort === title ? `-${title}` : title;
    if (this.options.onSort) this.options.onSort(sort);
    else this.show(this.#rows, sort);
  }

  /** @param {number} first */
  #drawFrom(first) {
    this.#first = first;
    fill(this.#body);
    this.#addRows();
    if (this.options.onChoose) this.#body.rows[0]?.setAttribute("tabindex", "0");
  }

  #addRows() {
    const next = this.#first + this.#body.rows.length;
    this.#body.append(...this.#rows.slice(next, next + BATCH_ROWS).map((row) => this.#line(row)));
    this.#more.textContent = this.#rows.length === 0 ? "None" : "";
    this.#observer.disconnect();
    if (next + BATCH_ROWS < this.#rows.length) this.#observer.observe(this.#more);
    this.#fitNames();
  }

  #addEarlierRows() {
    const { scrollTop, scrollHeight } = this.element;
    if (this.#first === 0 || scrollTop > this.#body.rows[0].offsetHeight * 5) return;
    const earlier = this.#rows.slice(Math.max(this.#first - BATCH_ROWS, 0), this.#first);
    this.#first -= earlier.length;
    this.#body.prepend(...earlier.map((row) => this.#line(row)));
    this.#fitNames();
    this.element.scrollTop = scrollTop + this.element.scrollHeight - scrollHeight;
  }

  /** Give the names their room, if need be that of the amounts beside shares, and shorten them to it. */
  #fitNames() {
    const { element } = this;
    const index = this.columns.findIndex(({ type }) => type === "name");
    if (index < 0 || element.clientWidth === 0) return;
    const cells = [...this.#body.rows].map((line) => line.cells[index]);
    const ruler = rulerFor(element);
    const most = Math.min(NAMES_PART * element.clientWidth, NAMES_PX);
    const needed = cells.reduce((widest, { title }) => Math.max(widest, widthOf(ruler, title, most)), 0);
    this.headings[index].style.minWidth = `${Math.ceil(Math.min(needed + PADDING_PX + 1, most))}px`;
    element.classList.remove("tight");
    element.classList.toggle("tight", element.scrollWidth > element.clientWidth);
    if (this.columns[index].show) return;
    const room = this.headings[index].clientWidth - PADDING_PX;
    for (const cell of cells) {
      const text = fit(ruler, cell.title, room);
      if (text !== cell.textContent) cell.textContent = text;
    }
  }

  /** @param {Row} row */
  #line(row) {
    const cells = this.columns.map(({ type, value, show }) => {
      const cell = make("td", { className: type }, show ? show(row) : String(value(row)));
      if (type === "name" || type === "word") cell.title = cell.textContent ?? "";
      return cell;
    });
    const line = make("tr", { ariaCurrent: String(this.#isChosen(row)) }, ...cells);
    const { onChoose } = this.options;
    if (onChoose) {
      line.tabIndex = -1;
      line.onclick = () => onChoose(row);
      line.onkeydown = (event) => onKey(event, { Enter: () => onChoose(row) });
    }
    return line;
  }
}

/**
 * A column of weights, each with its share of `whole` as a figure and a bar.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {() => number} whole
 * @param {(weight: number) => string} format
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, whole, format) {
  const show = (/** @type {Row} */ row) => {
    const bar = span("bar", span("amount faint", format(value(row))), span("", percent(value(row), whole())));
    bar.style.setProperty("--share", `${(100 * value(row)) / whole()}%`);
    return bar;
  };
  return { title, type: "share", value, show };
}
