// The grid of tasks: a square each, filled by the shares of its verdicts. It is a canvas, since
// there may be a hundred thousand.

const grid = { tallies: [], cursor: 0, columns: 1, step: 1, picture: null };
const STACK = ["passed", "failed", "timeout", "error"]; // from the bottom

function showGrid(attempts) {
  grid.tallies = chosen.tasks.map(() => ({ passed: 0, failed: 0, timeout: 0, error: 0 }));
  for (const attempt of attempts) grid.tallies[attempt.task][attempt.verdict]++;
  grid.cursor = 0;
  drawGrid();
  describeGrid();
}

function describeGrid() {
  const all = grid.tallies.filter((tally, task) => tally.passed > 0 && tally.passed === planned(task)).length;
  const some = grid.tallies.filter((tally) => tally.passed > 0).length - all;
  const none = chosen.tasks.length - all - some - chosen.missing;
  fill($("grid-caption"), `${count(all)} passed every attempt, ${count(some)} some, ${count(none)} none`);
}

const planned = (task) => chosen.tasks[task][1] * run.repeat;
const corner = (task) => [(task % grid.columns) * grid.step, Math.floor(task / grid.columns) * grid.step];

function drawGrid() {
  const canvas = $("grid");
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const fitting = Math.sqrt((canvas.clientWidth * 300) / chosen.tasks.length);
  const step = Math.round(Math.max(2, Math.min(30, fitting)) * devicePixelRatio);
  const side = step < 5 ? step : step - Math.ceil(step / 10);
  if (width === 0) return;

  Object.assign(grid, { step, columns: Math.floor(width / step) });
  canvas.width = width;
  canvas.height = Math.max(1, Math.ceil(chosen.tasks.length / grid.columns)) * step;
  const pen = canvas.getContext("2d");
  const stacked = new Float64Array(chosen.tasks.length);
  for (const verdict of [...STACK, "absent"]) {
    pen.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${verdict}`);
    grid.tallies.forEach((tally, task) => {
      const [x, y] = corner(task);
      const share = verdict === "absent" ? 1 - stacked[task] : tally[verdict] / planned(task) || 0;
      stacked[task] += share;
      if (share > 0) pen.fillRect(x, y + side * (1 - stacked[task]), side, side * share);
    });
  }
  grid.picture = pen.getImageData(0, 0, canvas.width, canvas.height);
}

function pointAt(task) {
  if (!(task >= 0 && task < chosen.tasks.length)) return false;
  const pen = $("grid").getContext("2d");
  const tally = grid.tallies[task];
  const parts = STACK.filter((verdict) => tally[verdict]).map((verdict) => `${tally[verdict]} ${LABELS[verdict]}`);

  grid.cursor = task;
  pen.putImageData(grid.picture, 0, 0);
  pen.strokeStyle = getComputedStyle(document.body).color;
  pen.lineWidth = 2 * devicePixelRatio;
  pen.strokeRect(...corner(task), grid.step - 1, grid.step - 1);
  fill($("grid-caption"), `${chosen.tasks[task][0]}: ${parts.join(", ") || "not run"}`);
  return true;
}

function taskUnder({ offsetX, offsetY }) {
  const scale = $("grid").width / $("grid").clientWidth / grid.step;
  const column = Math.floor(offsetX * scale);
  return column < grid.columns ? Math.floor(offsetY * scale) * grid.columns + column : -1;
}

function leaveGrid() {
  $("grid").getContext("2d").putImageData(grid.picture, 0, 0);
  describeGrid();
}

function steerGrid(event) {
  const moves = {
    ArrowLeft: -1, ArrowRight: 1, ArrowUp: -grid.columns, ArrowDown: grid.columns,
    Home: -grid.cursor, End: chosen.tasks.length - 1 - grid.cursor,
  };
  if (event.key in moves) pointAt(grid.cursor + moves[event.key]);
  else if (event.key === "Enter" || event.key === " ") narrow({ task: grid.cursor });
  else return;
  event.preventDefault();
}

Object.assign($("grid"), {
  onmousemove: (event) => pointAt(taskUnder(event)),
  onclick: (event) => pointAt(taskUnder(event)) && narrow({ task: grid.cursor }),
  onfocus: () => pointAt(grid.cursor),
  onkeydown: steerGrid,
  onmouseleave: leaveGrid,
  onblur: leaveGrid,
});
