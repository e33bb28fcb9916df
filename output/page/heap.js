/*
 * The history of the heap, as output/html/page_heap.c writes it, and its measures for any selection.
 * analyze/heap/usage.c does the same for the command line. A source is one program in one process.
 */

/** @import { Columns } from "page/data.js" */
/** @import { Range } from "page/samples.js" */
/** @import { Tree } from "page/tree.js" */

/**
 * A size that holds from each of the rising `times` to the next.
 * @typedef {{times: number[], sizes: number[]}} Series
 */

/** @param {Uint32Array | Float64Array} column of differences 0, -1, 1, -2 as 0, 1, 2, 3 */
function unzigzag(column) {
  for (let i = 0; i < column.length; i++) column[i] = column[i] % 2 ? -(column[i] + 1) / 2 : column[i] / 2;
}

/**
 * @param {number} processCount
 * @returns {Series[]}
 */
function emptySeries(processCount) {
  return Array.from({ length: processCount }, () => ({ times: [], sizes: [] }));
}

/**
 * By process.
 * @param {Columns} columns
 * @param {number} processCount
 */
export function residentSeries({ resident_process, resident_at_us, resident_bytes }, processCount) {
  const all = emptySeries(processCount);
  resident_process.forEach((process, i) => {
    all[process].times.push(resident_at_us[i] * 1000);
    all[process].sizes.push(resident_bytes[i]);
  });
  return all;
}

export class Heap {
  /**
   * @param {Columns} columns
   * @param {Range} whole the range of the page
   */
  constructor(columns, whole) {
    this.columns = columns;
    this.start = Math.floor(whole[0] / 1000) * 1000;
    for (const name of ["held_count", "held_bytes", "shared_count", "shared_bytes"]) unzigzag(columns[`row_${name}`]);
    this.time = columns.step_gap_us;
    /** Where each step's rows begin, and one more for the end. */
    this.firstRow = new Uint32Array(this.time.length + 1);
    for (let step = 0, time = 0; step < this.time.length; step++) {
      this.time[step] = time += this.time[step] * 1000;
      this.firstRow[step + 1] = this.firstRow[step] + columns.step_rows[step];
    }
  }

  /**
   * The size of each process's heap, with all that it inherited.
   * @param {number} processCount
   */
  series(processCount) {
    const { row_site, row_held_bytes, row_shared_bytes, site_source, source_process, step_ended } = this.columns;
    const all = emptySeries(processCount);
    const sizes = new Float64Array(source_process.length);
    /** @type {(source: number, time: number) => void} */
    const note = (source, time) => {
      const series = all[source_process[source]];
      series.times.push(time);
      series.sizes.push(sizes[source]);
    };
    this.time.forEach((time, step) => {
      /** @type {Set<number>} */
      const changed = new Set();
      for (let row = this.firstRow[step]; row < this.firstRow[step + 1]; row++) {
        sizes[site_source[row_site[row]]] += row_held_bytes[row] + row_shared_bytes[row];
        changed.add(site_source[row_site[row]]);
      }
      for (const source of changed) note(source, time);
      if (step_ended[step] === 0) return;
      sizes[step_ended[step] - 1] = 0;
      note(step_ended[step] - 1, time);
    });
    return all;
  }

  /**
   * The number of steps before `time`.
   * @param {number} time
   */
  #stepsBefore(time) {
    const found = this.time.findIndex((stepTime) => stepTime >= time);
    return found < 0 ? this.time.length : found;
  }

  /**
   * The number of steps, from `first` to `last`, after which the chosen sources held the most.
   * @param {boolean[]} isChosen by source
   * @param {number} own 1 to count what they share with other processes too, else 0
   * @param {number} first
   * @param {number} last
   */
  #peak(isChosen, own, first, last) {
    const { row_site, row_held_bytes, row_shared_bytes, site_source, step_ended } = this.columns;
    const sizes = new Float64Array(isChosen.length);
    let [size, most, peak] = [0, 0, 0];
    for (let step = 0; ; step++) {
      if (step >= first && size > most) [most, peak] = [size, step];
      if (step >= last) return peak;
      for (let row = this.firstRow[step]; row < this.firstRow[step + 1]; row++) {
        const source = site_source[row_site[row]];
        const growth = isChosen[source] ? row_held_bytes[row] + own * row_shared_bytes[row] : 0;
        sizes[source] += growth;
        size += growth;
      }
      if (step_ended[step] > 0) size -= sizes[step_ended[step] - 1];
    }
  }

  /**
   * The tree's weights in one of the heap's measures, and for a peak its time.
   * @param {Tree} tree
   * @param {string} measure
   * @param {Set<number>} threads none for all
   * @param {Range} range
   */
  weigh(tree, measure, threads, [from, to]) {
    const { columns } = this;
    const { row_site, site_node, site_source, site_thread, source_process, step_ended, thread_source } = columns;
    const sources = new Set([...threads].map((thread) => thread_source[thread] - 1).filter((source) => source >= 0));
    const isChosen = Array.from(source_process, (_, source) => threads.size === 0 || sources.has(source));
    const own = Number(new Set([...sources].map((source) => source_process[source])).size === 1);
    const isHeld = measure === "live" || measure === "peak";
    const first = this.#stepsBefore(Math.max(from, this.start));
    const end = this.#stepsBefore(to);
    const last = measure === "peak" ? this.#peak(isChosen, own, first, end) : end;
    // A process that ended inside the range keeps what it had not freed, but has no part in a later peak.
    for (const ended of step_ended.subarray(0, measure === "peak" ? last : first))
      if (ended > 0) isChosen[ended - 1] = false;

    const isWanted = site_thread.map((thread, site) =>
      Number(thread > 0 && isChosen[site_source[site]] && (threads.size === 0 || threads.has(thread - 1))));
    const allocated = measure === "allocations" ? columns.row_count : columns.row_bytes;
    const self = new Float64Array(tree.recordedSize);
    let count = 0;
    for (let row = this.firstRow[isHeld ? 0 : first]; row < this.firstRow[last]; row++) {
      if (!isWanted[row_site[row]]) continue;
      self[site_node[row_site[row]]] +=
        isHeld ? columns.row_held_bytes[row] + own * columns.row_shared_bytes[row] : allocated[row];
      count += isHeld ? columns.row_held_count[row] + own * columns.row_shared_count[row] : columns.row_samples[row];
    }
    const peakTime = measure === "peak" && last > 0 ? Math.max(this.time[last - 1], from, this.start) : null;
    return { ...tree.weigh([self]), count, peakTime, byCpuMode: [0, 0, 0] };
  }
}
