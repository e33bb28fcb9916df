/* A sortable table. It draws rows as they are scrolled to, so that its length costs nothing. */
import { arrowThrough, fill, make, onKey, span } from "page/dom.js";
import { percent } from "page/units.js";

/** @import { Child } from "page/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "share" | "word" | "name"} type decides its width and which way it sorts
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => Child} [show] if not the value itself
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

/** @template Row */
export class Table {
  #body = make("tbody");
  #more = make("div", { className: "more" });
  /** @type {Row[]} */
  #rows = [];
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
    arrowThrough(this.#body, "tr", ["ArrowUp", "ArrowDown"], (row) => options.arrowsChoose && row.click());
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
    fill(this.#body);
    this.#addRows();
    return this;
  }

  /** @param {(row: Row) => boolean} isChosen */
  mark(isChosen) {
    this.#isChosen = isChosen;
    [...this.#body.rows].forEach((line, i) => { line.ariaCurrent = String(isChosen(this.#rows[i])); });
  }

  /** @param {string} title */
  #sortBy(title) {
    const sort = this.sort === title ? `-${title}` : title;
    if (this.options.onSort) this.options.onSort(sort);
    else this.show(this.#rows, sort);
  }

  #addRows() {
    const drawn = this.#body.rows.length;
    this.#body.append(...this.#rows.slice(drawn, drawn + BATCH_ROWS).map((row) => this.#line(row)));
    if (drawn === 0 && this.options.onChoose) this.#body.rows[0]?.setAttribute("tabindex", "0");
    this.#more.textContent = this.#rows.length === 0 ? "None" : "";
    this.#observer.disconnect();
    if (this.#body.rows.length < this.#rows.length) this.#observer.observe(this.#more);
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
    const bar = span("bar", span("faint", format(value(row))), span("", percent(value(row), whole())));
    bar.style.setProperty("--share", `${(100 * value(row)) / whole()}%`);
    return bar;
  };
  return { title, type: "share", value, show };
}
