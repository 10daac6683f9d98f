// The plots of phases and throughput.

const PLOT_HEIGHT = 230;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, ...children);
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });

// `draw` gives the marks for a width. A plot is drawn at its real size, so its text is not scaled.
function plot(card, description, draw) {
  const width = card.clientWidth - 32;
  fill(card, svg("svg", { height: PLOT_HEIGHT, role: "img", "aria-label": description }, draw(width)));
}

function percentiles(attempts, phase) {
  const times = new Float32Array(attempts.map(({ ms }) => ms[phase] ?? 0)).filter((ms) => ms > 0).sort();
  return times.length ? [0.01, 0.25, 0.5, 0.75, 0.99].map((p) => times[Math.round(p * (times.length - 1))]) : null;
}

function showPhases(attempts) {
  const rows = run.phases.map((name, phase) => ({ name, at: percentiles(attempts, phase) })).filter((row) => row.at);
  if (!rows.length) return fill($("phases"), el("p.quiet", "Nothing has been timed yet."));
  const least = Math.floor(Math.log10(Math.min(...rows.map((row) => row.at[0]))));
  const most = Math.floor(Math.log10(Math.max(...rows.map((row) => row.at[4])))) + 1;
  const medians = rows.map(({ name, at }) => `${name} ${duration(at[2])}`);

  plot($("phases"), `Medians: ${medians.join(", ")}`, (width) => {
    const x = (ms) => 76 + ((Math.log10(ms) - least) / (most - least)) * (width - 160);
    const bottom = PLOT_HEIGHT - 22;
    const marks = [];
    for (let power = least; power <= most; power++) {
      const at = x(10 ** power);
      marks.push(line("rule", at, 0, at, bottom));
      if (width / (most - least) > 80 || (power - least) % 2 === 0)
        marks.push(label(at, bottom + 17, "middle", duration(10 ** power)));
    }
    rows.forEach(({ name, at }, row) => {
      const y = ((row + 0.5) * bottom) / rows.length;
      const [low, first, median, third, high] = at.map(x);
      marks.push(
        label(0, y + 4, "start", name),
        svg("g", {}, svg("title", {}, at.map(duration).join(" · ")),
          line("whisker", low, y, high, y),
          svg("rect", { class: "box", x: first, y: y - 6, width: third - first, height: 12, rx: 2 }),
          line("median", median, y - 8, median, y + 8)),
        label(width, y + 4, "end", duration(at[2])));
    });
    return marks;
  });
}

function showThroughput(attempts) {
  let start = Infinity;
  let end = -Infinity;
  for (const { finished, total } of attempts) {
    start = Math.min(start, finished - total / 1000);
    end = Math.max(end, finished);
  }
  fill($("rate"));
  if (!(end > start)) return fill($("throughput"), el("p.quiet", "Nothing has finished yet."));

  const seconds = end - start;
  const bins = Array.from({ length: Math.min(48, Math.ceil(Math.sqrt(attempts.length) * 2)) }, () => ({}));
  for (const { finished, verdict } of attempts) {
    const bin = bins[Math.min(bins.length - 1, Math.floor(((finished - start) / seconds) * bins.length))];
    bin[verdict] = (bin[verdict] ?? 0) + 1;
  }
  const [unit, per] = attempts.length >= seconds ? ["second", 1] : ["minute", 60];
  const rate = (n) => ((n * bins.length) / seconds) * per;
  const peak = rate(Math.max(...bins.map((bin) => Object.values(bin).reduce((a, b) => a + b, 0))));
  const tick = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(peak / 4))).find((n) => n * 4 >= peak);
  const ticks = Math.ceil(peak / tick);
  const mean = `${rounded((attempts.length / seconds) * per)} attempts a ${unit} over ${duration(seconds * 1000)}`;

  fill($("rate"), mean);
  plot($("throughput"), mean, (width) => {
    const bottom = PLOT_HEIGHT - 22;
    const y = (value) => bottom - (value / (tick * ticks)) * (bottom - 8);
    const step = (width - 48) / bins.length;
    const marks = [label(48, bottom + 17, "start", "0"), label(width, bottom + 17, "end", duration(seconds * 1000)),
      label(24 + width / 2, bottom + 17, "middle", duration(seconds * 500))];
    for (let i = 0; i <= ticks; i++) {
      const at = y(i * tick);
      marks.push(line("rule", 48, at, width, at), label(42, at + 4, "end", rounded(i * tick)));
    }
    bins.forEach((bin, i) => {
      let below = 0;
      for (const verdict of STACK.filter((each) => bin[each])) {
        const top = y((below += rate(bin[verdict])));
        const height = bottom - y(rate(bin[verdict]));
        marks.push(svg("rect", { class: `column ${verdict}`, x: 48 + i * step, y: top, width: step - 1, height }));
      }
    });
    return marks;
  });
}
