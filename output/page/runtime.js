/*
 * The GC and JIT views: figures and a table for the events that touch the selection. As on the
 * command line, those are counted and listed whole, but sums of time have only the part within it.
 */
import { byId, cards, fill } from "page/dom.js";
import { fromRange, overlaps, rangeOf } from "page/model.js";
import { learnNames } from "page/names.js";
import { searchMatches } from "page/shell.js";
import * as state from "page/state.js";
import { Table } from "page/table.js";
import { bytes, count, duration, moment, percent } from "page/units.js";

/** @import { Collection, Compilation, Model, RuntimeEvent, Selected } from "page/model.js" */
/** @import { View } from "page/shell.js" */
/** @import { Column } from "page/table.js" */

/**
 * A column of quantities, of which a runtime may report none.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} value
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
function quantity(title, value, format) {
  const show = (/** @type {Row} */ row) => {
    const known = value(row);
    return known === null ? "–" : format(known);
  };
  return { title, type: "number", value: (row) => value(row) ?? -1, show };
}

/**
 * @template {RuntimeEvent} Row
 * @param {Model} model
 * @param {Row[]} rows
 * @returns {Column<Row>[]}
 */
function whenAndWhere({ data }, rows) {
  const hasSeveral = rows.some(({ process }) => process !== rows[0].process);
  const pid = quantity("Process", (/** @type {Row} */ row) => data.processes[row.process].pid, String);
  return [...(hasSeveral ? [pid] : []), quantity("Start", (row) => row.start_ns, (ns) => moment(ns, 1e6))];
}

/**
 * @param {(number | null)[]} values
 * @param {(sum: number) => string} format
 */
function sumOf(values, format) {
  const known = values.filter((value) => value !== null);
  return known.length > 0 || values.length === 0 ? format(known.reduce((a, b) => a + b, 0)) : "–";
}

/**
 * How much of an event that touches the selection lies within it.
 * @param {RuntimeEvent} event
 * @param {Selected} selected
 */
function partOf(event, { span: [from, to] }) {
  const [start, end] = rangeOf(event);
  return event.duration_ns === null ? null : Math.min(end, to) - Math.max(start, from);
}

/**
 * A row for each pause that is no one collection's: several began in it, or none was under way.
 * @param {Collection[]} collections by start, as are the pauses
 * @param {RuntimeEvent[]} pauses
 * @returns {Collection[]}
 */
function pauseRows(collections, pauses) {
  /** @type {Map<number, number>} by process, the latest end of those that have begun */
  const busyUntil = new Map();
  let next = 0;
  return pauses.flatMap((pause) => {
    const [start, end] = rangeOf(pause);
    for (; collections[next]?.start_ns < start; next++) {
      const { process, start_ns, duration_ns } = collections[next];
      busyUntil.set(process, Math.max(busyUntil.get(process) ?? 0, start_ns + (duration_ns ?? 0)));
    }
    const numbers = [];
    for (let i = next; collections[i]?.start_ns <= end; i++)
      if (collections[i].process === pause.process) numbers.push(collections[i].number);
    if (numbers.length === 1 || (numbers.length === 0 && (busyUntil.get(pause.process) ?? -1) >= start)) return [];
    return [{
      ...pause, number: null, generation: null, type: "pause", pause_ns: pause.duration_ns, suspend_ns: null,
      heap_after_bytes: null, promoted_bytes: null,
      reason: numbers.length > 0 ? `shared by collections ${numbers.join(" and ")}` : "of no known collection",
    }];
  });
}

/**
 * @param {Model} model
 * @param {Selected} selected
 * @returns {[string, string][]}
 */
function collectionFigures(model, selected) {
  const rows = model.data.collections.filter(selected.touches);
  const pauses = model.data.pauses.filter(selected.touches);
  const observed = model.data.observed.filter(selected.touches);
  const untimed = model.untimed.filter(selected.touches);
  const counts = [...rows.map(({ generation }) => ({ generation, count: 1 })), ...untimed];
  const countOf = (/** @type {{count: number}[]} */ some) => count(some.reduce((sum, one) => sum + one.count, 0));
  const lengths = pauses.map((pause) => pause.duration_ns ?? 0).sort((a, b) => a - b);
  const rank = (/** @type {number} */ part) =>
    (lengths.length > 0 ? duration(lengths[Math.ceil(part * lengths.length) - 1]) : "–");
  const timeIn = (/** @type {RuntimeEvent[]} */ events) =>
    events.reduce((sum, event) => sum + (partOf(event, selected) ?? 0), 0);
  const paused = timeIn(pauses);
  const generations = [...new Set(counts.map((row) => row.generation))].filter((one) => one !== null).sort((a, b) => a - b);
  const heap = rows.reduce((most, row) => Math.max(most, row.heap_after_bytes ?? -1), -1);
  // Samples miss most short collections, so those that they land in have no typical length.
  const isEstimated = untimed.length > 0 || rows.some((row) => row.is_estimated);
  return [
    ["collections", countOf(counts)],
    ...generations.map((one) => /** @type {[string, string]} */ (
      [`of generation ${one}`, countOf(counts.filter((row) => row.generation === one))])),
    ...(isEstimated ? [/** @type {[string, string]} */ (["that a sample landed in", count(rows.length)])] : []),
    [isEstimated ? "paused, estimated" : "paused", duration(paused)],
    ["of the time", percent(paused, timeIn(observed))],
    ["median pause", isEstimated ? "–" : rank(0.5)], ["99th percentile", isEstimated ? "–" : rank(0.99)],
    ["longest pause", rank(1)],
    ["largest heap after", heap < 0 ? "–" : bytes(heap)],
  ];
}

/**
 * @param {Model} model
 * @returns {View}
 */
export function collectionView(model) {
  const { collections, pauses, range } = model.data;
  const allRows = [...collections, ...pauseRows(collections, pauses)];
  /** Select the collection, and show it with some time on either side. */
  const visit = (/** @type {Collection} */ row) => {
    const own = pauses.filter((pause) => pause.process === row.process && overlaps(pause, ...rangeOf(row)));
    const edges = [row, ...own].flatMap(rangeOf);
    const [from, to] = [Math.min(...edges), Math.max(...edges)];
    const margin = Math.max(3 * (to - from), 5e6);
    const window = fromRange([Math.max(from - margin, range[0]), Math.min(to + margin, range[1])]);
    state.set({ view: "", zoom: "", range: fromRange([from, to]), window });
  };
  /** @type {Table<Collection>} */
  const table = new Table([
    ...whenAndWhere(model, collections),
    quantity("Pause", (row) => row.pause_ns, duration),
    { title: "Reason", type: "name", value: (row) => row.reason, show: (row) => row.reason },
    { title: "Type", type: "word", value: (row) => row.type },
    quantity("Generation", (row) => row.generation, String),
    quantity("To suspend", (row) => row.suspend_ns, duration),
    quantity("Duration", (row) => row.duration_ns, duration),
    quantity("Heap after", (row) => row.heap_after_bytes, bytes),
    quantity("Promoted", (row) => row.promoted_bytes, bytes),
    quantity("Number", (row) => row.number, String),
  ], { sort: "Pause", onChoose: visit });
  const show = state.memoize((/** @type {Selected} */ selected) => {
    fill(byId("view-gc"), cards(collectionFigures(model, selected)), table.show(allRows.filter(selected.touches)).element);
  });
  return { id: "gc", title: "GC", render: () => show(model.selection()) };
}

/**
 * @param {Model} model
 * @returns {View}
 */
export function compilationView(model) {
  const { compilations } = model.data;
  learnNames([...new Set(compilations.map(({ name }) => name))]);
  const names = compilations.map(({ name }) => name);
  /** @type {Table<Compilation>} */
  const table = new Table([
    quantity("Compile time", (row) => row.duration_ns, duration),
    quantity("Machine code", (row) => row.native_bytes, bytes),
    { title: "Method", type: "name", value: (row) => row.name },
    { title: "Tier", type: "word", value: (row) => row.tier },
    quantity("Bytecode", (row) => row.il_bytes, bytes),
    ...whenAndWhere(model, compilations),
  ], { sort: compilations.some((row) => row.duration_ns) ? "Compile time" : "Machine code" });
  const show = state.memoize((/** @type {Selected} */ selected, /** @type {boolean[] | null} */ matches) => {
    const rows = compilations.filter((row, i) => selected.touches(row) && selected.hasThread(row) && (!matches || matches[i]));
    fill(byId("view-jit"), cards([
      ["methods compiled", count(rows.length)],
      ["compile time", sumOf(rows.map((row) => partOf(row, selected)), duration)],
      ["bytecode", sumOf(rows.map((row) => row.il_bytes), bytes)],
      ["machine code", sumOf(rows.map((row) => row.native_bytes), bytes)],
    ]), table.show(rows).element);
  });
  return { id: "jit", title: "JIT", render: () => show(model.selection(), searchMatches(names)) };
}
