// Usage: node calls.js MILLISECONDS
// Calls in every way that moves a return address, for that much CPU time. Then prints, as JSON, the
// stacks that node itself gives for each of these functions: lists of [name, line], outermost first.
'use strict';

/** @type {Set<string>} */
const stacks = new Set();
let isTracing = false;

function trace() {
  Error.prepareStackTrace = (_, sites) => sites.filter(site => site.getFileName() === __filename)
    .map(site => [site.getFunctionName(), site.getLineNumber()]).slice(1).reverse();
  Error.stackTraceLimit = 100;
  stacks.add(JSON.stringify(new Error().stack));
}

function leaf(x = 0) {
  if (isTracing) trace();
  return x + 1;
}

function tooFew(x = 0, y = 1, z = 2) {
  return leaf(x) + y + z;
}

function applied(x = 0) {
  return leaf(x) + 1;
}

function spread(x = 0, y = 0, z = 0) {
  return leaf(x) + y + z;
}

function visited(x = 0) {
  leaf(x);
}

function* generated() {
  yield leaf(1);
  yield 2;
}

class Point {
  constructor(x = 0) {
    this.x = leaf(x);
  }
}

function boundTo(x = 0) {
  return leaf(x) + 1;
}

const bound = boundTo.bind(null, 1), numbers = [1, 2, 3];

function round(count = 0) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum += tooFew(i);
    sum += Reflect.apply(applied, null, numbers);
    sum += spread(...numbers);
    sum += bound();
    sum += new Point(i).x;
    numbers.forEach(visited);
    for (const value of generated()) sum += value;
  }
  return sum;
}

function drive(endUs = 0) {
  while (!isTracing) {
    isTracing = process.cpuUsage().user >= endUs;
    round(isTracing ? 1 : 2000);
  }
}

drive(process.cpuUsage().user + 1000 * Number(process.argv[2]));
console.log(`[${[...stacks].join()}]`);
