/*
 * Unpacking what output/html/page.c embeds: a JSON document, and columns of ULEB128 numbers. Both are
 * deflated and in base64, so no byte from the profiled program is ever seen by the HTML parser.
 */
import { byId } from "page/dom.js";
import { UNITS } from "page/units.js";

/** @import { Unit } from "page/units.js" */

/**
 * What the weights measure. With `is_interval`, a weight is the time that ends at its sample.
 * @typedef {{unit: Unit, is_interval: boolean, is_time: boolean}} SampleKind
 */

/**
 * What the document of either page holds.
 * @typedef {object} Document
 * @property {string} title
 * @property {SampleKind} kind
 * @property {string[]} facts short phrases for the heading
 * @property {string[]} strings the names that columns refer to; the first is empty
 * @property {[name: string, length: number][]} columns in the order of their bytes
 */

/** @typedef {Record<string, Uint32Array | Float64Array>} Columns */

/** @param {string} id */
async function inflate(id) {
  const text = atob(byId(id).textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  byId(id).remove();
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const [plain] = await Promise.all([
    new Response(inflater.readable).arrayBuffer(), writer.write(packed), writer.close()]);
  return new Uint8Array(plain);
}

/**
 * @param {Uint8Array} bytes
 * @param {number} offset
 * @param {Uint32Array | Float64Array} column
 * @returns {number} the offset after the column
 */
function readColumn(bytes, offset, column) {
  for (let i = 0; i < column.length; i++) {
    let byte = bytes[offset++];
    let value = byte & 127;
    // Multiplied, since shifts stop at 32 bits.
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes[offset++];
      value += (byte & 127) * scale;
    }
    column[i] = value;
  }
  return offset;
}

/**
 * Columns of times and weights, whose names end in their unit, are doubles. The rest fit 32 bits.
 * @returns {Promise<{document: Document, columns: Columns}>}
 */
export async function unpack() {
  const [json, bytes] = await Promise.all([inflate("document"), inflate("columns")]);
  /** @type {Document} */
  const document = JSON.parse(new TextDecoder().decode(json));
  /** @type {Columns} */
  const columns = {};
  let offset = 0;
  for (const [name, length] of document.columns) {
    columns[name] = /_(ns|us|bytes|count)$/.test(name) ? new Float64Array(length) : new Uint32Array(length);
    offset = readColumn(bytes, offset, columns[name]);
  }
  return { document, columns };
}

/**
 * A column that pp_page_add_weights made.
 * @param {Columns} columns
 * @param {string} stem
 * @param {Unit} unit
 */
export function weightColumn(columns, stem, unit) {
  return columns[`${stem}_${UNITS[unit].suffix}`];
}
