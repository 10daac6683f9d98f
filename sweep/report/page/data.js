// The data that html.c embeds, and what every part of the page uses to show it.
// The page's scripts are joined into one, in the order that assets.c gives.
"use strict";

const $ = (id) => document.getElementById(id);
const parse = (node) => JSON.parse(node.textContent);

const VERDICTS = ["absent", "passed", "failed", "timeout", "error"]; // as sl_verdict numbers them
const LABELS = { passed: "passed", failed: "failed", timeout: "timed out", error: "error" };

const run = { ...parse($("run")), causes: parse($("cause-list")) };
const variants = run.variants.map((variant) => ({ ...variant, finished: variant.attempts, attempts: [] }));
let chosen = variants[0];

// Attempts come in chunks. The text of a chunk is parsed only when it is wanted.
for (const node of document.querySelectorAll("script.attempts")) {
  const chunk = { node: node.nextElementSibling, texts: null };
  parse(node).forEach((row, place) => {
    const [variant, task, sample, repeat, verdict, starved, cause, finished, ms] = row;
    const total = ms.reduce((sum, each) => sum + each, 0);
    variants[variant].attempts.push({
      task, sample, repeat, verdict: VERDICTS[verdict], starved, cause, finished, ms, total, chunk, place,
    });
  });
}

function textOf({ chunk, place }) {
  chunk.texts ??= parse(chunk.node);
  return chunk.texts[place];
}

// Control characters, and those that reorder a line, are shown as escapes.
function visible(text) {
  return text.replace(/\r\n|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (found) => {
    if (found === "\r\n") return "\n";
    const code = found.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

// Strings become text nodes. Nothing on this page is ever parsed as HTML.
function fill(node, ...children) {
  const wanted = children.flat().filter((child) => child);
  node.replaceChildren(...wanted.map((child) => (child instanceof Node ? child : visible(child))));
  return node;
}

// el("p.quiet", "text", child)
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...children);
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

function button(selector, onclick, ...children) {
  return Object.assign(el(`button${selector}`, ...children), { onclick });
}

const count = new Intl.NumberFormat("en").format;
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const rounded = (number) => count(Number(number.toPrecision(3)));

// A score that is nearly 0 or 1 is not rounded to it.
function percent(share) {
  const margin = Math.min(share, 1 - share);
  return `${(100 * share).toFixed(margin > 1e-9 && margin < 0.001 ? 3 : 1)}%`;
}

function duration(ms) {
  if (ms < 1) return `${rounded(ms * 1000)} µs`;
  if (ms < 1000) return `${rounded(ms)} ms`;
  if (ms < 120e3) return `${rounded(ms / 1000)} s`;
  return ms < 7200e3 ? `${rounded(ms / 60e3)} min` : `${rounded(ms / 3600e3)} h`;
}

function attemptName({ task, sample, repeat }) {
  return `${chosen.tasks[task][0]}#${sample}${run.repeat > 1 ? `.${repeat}` : ""}`;
}

const inWords = (reason) => reason.replaceAll("_", " ");

function causeName(index) {
  const { reason, sign } = run.causes[index];
  return sign || inWords(reason);
}
