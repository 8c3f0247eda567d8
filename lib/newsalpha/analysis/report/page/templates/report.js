const FIGURES = JSON.parse(document.getElementById("charts").textContent);
const PLOTS = [...document.querySelectorAll(".plot")];
const CLEAR = "rgba(0,0,0,0)";

const figureOf = (plot) => FIGURES[plot.id.replace("plot-", "")];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Names are escaped for Plotly, which reads tags in them.
const unescaped = (name) => name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// Draws a chart at its box's width. Nothing zooms or drags, so that a swipe scrolls the page.
function draw(plot) {
  const width = plot.clientWidth;
  if (!width || plot.layout?.width === width) return;
  if (plot.layout) return void Plotly.relayout(plot, { width });
  const { data, layout } = figureOf(plot);
  for (const trace of data) trace.x ??= data[0].x;
  for (const axis of [layout.xaxis, layout.yaxis]) axis.fixedrange = true;
  const own = { width, showlegend: false, updatemenus: [], dragmode: false, paper_bgcolor: CLEAR, plot_bgcolor: CLEAR };
  Plotly.newPlot(plot, data, { ...layout, ...own }, { displayModeBar: false });
}

function swatch(item) {
  const sample = element("i");
  if (item.type === "rect") sample.style.cssText = `height: 11px; border: 2px ${item.line.dash ? "dashed" : "solid"} ${item.line.color}`;
  else if (item.line) sample.style.borderTop = `2.5px ${{ dot: "dotted", dash: "dashed" }[item.line.dash] ?? "solid"} ${item.line.color}`;
  else sample.style.cssText = `width: 10px; height: 10px; border-radius: ${item.mode ? 5 : 2}px; background: ${item.marker.color}`;
  return sample;
}

function toggle(plot, trace) {
  const { data } = figureOf(plot);
  const together = [...data.keys()].filter((number) => data[number].name === trace.name);
  const button = element("button", { type: "button", ariaPressed: "true" }, swatch(trace), unescaped(trace.name));
  button.onclick = () => {
    const visible = button.ariaPressed !== "true";
    button.ariaPressed = String(visible);
    Plotly.restyle(plot, { visible }, together);
  };
  return button;
}

function picker(plot, menu) {
  const select = element("select", {}, ...menu.buttons.map((view) => new Option(view.label)));
  select.selectedIndex = menu.active;
  select.onchange = () => Plotly.update(plot, ...structuredClone(menu.buttons[select.selectedIndex].args));
  return element("label", {}, `${menu.name} `, select);
}

// Plotly's own legend and menus take no keyboard, so the page has real controls in their place.
function addKey(plot) {
  const { data, layout } = figureOf(plot);
  const traces = data.filter((trace) => trace.showlegend !== false && trace.type !== "heatmap");
  const marks = (layout.shapes ?? []).filter((shape) => shape.showlegend);
  const controls = [
    ...(layout.updatemenus ?? []).map((menu) => picker(plot, menu)),
    ...traces.map((trace) => toggle(plot, trace)),
    ...marks.map((shape) => element("span", {}, swatch(shape), shape.name)),
  ];
  plot.before(element("div", { className: "key" }, ...controls));
}

// Lists what can be pointed at, each as `Plotly.Fx.hover` takes it: cells, sessions or points.
function readings(plot) {
  const [first] = plot.data;
  if (first.z) return first.z.flatMap((row, yval) => row.map((_, xval) => ({ xval, yval })));
  if (plot.layout.hovermode === "x unified") return first.x.map((day) => ({ xval: Date.parse(day) }));
  return plot.data.flatMap((trace, curveNumber) => {
    if (trace.visible === false || trace.hoverinfo === "skip") return [];
    const isKnown = (number) => trace.x[number] !== null && trace.y[number] !== null;
    return [...trace.y.keys()].filter(isKnown).map((pointNumber) => [{ curveNumber, pointNumber }]);
  });
}

const announcer = element("div", { className: "unseen", ariaLive: "polite" });
document.body.after(announcer);

function readByKeyboard(plot) {
  let place = -1;
  plot.onblur = () => Plotly.Fx.unhover(plot);
  plot.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1, End: Infinity, Home: -Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    const all = readings(plot);
    place = Math.max(0, Math.min(all.length - 1, place + step * (event.shiftKey ? 10 : 1)));
    Plotly.Fx.hover(plot, all[place] ?? []);
    const lines = plot.querySelectorAll(".hoverlayer :is(tspan.line, text:not(:has(.line)))");
    announcer.textContent = [...lines].map((line) => line.textContent).join(". ");
  };
}

// One chart is drawn at a time, so that the first screen does not wait for the rest.
const waiting = new Set();
function drawNext() {
  const [plot] = waiting;
  waiting.delete(plot);
  if (waiting.size) setTimeout(drawNext);
  draw(plot);
}
const resizing = new ResizeObserver((entries) => {
  if (!waiting.size) setTimeout(drawNext);
  for (const { target } of entries) waiting.add(target);
});
for (const plot of PLOTS) {
  addKey(plot);
  readByKeyboard(plot);
  resizing.observe(plot);
}

// A table that has to scroll sideways can be reached by keyboard.
const overflowing = new ResizeObserver((entries) => {
  for (const { target } of entries) target.tabIndex = target.scrollWidth > target.clientWidth ? 0 : -1;
});
for (const box of document.querySelectorAll(".scroll")) overflowing.observe(box);

// A browser prints without waiting for a resize, so the page takes the paper's width first.
function layOut(isPaper) {
  document.documentElement.classList.toggle("paper", isPaper);
  PLOTS.forEach(draw);
}
addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));

// The navigation marks the section that crosses the upper part of the window.
const crossing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const link = document.querySelector(`nav a[href="#${target.querySelector("h2").id}"]`);
      if (!link) continue;
      link.ariaCurrent = isIntersecting ? "location" : null;
      if (isIntersecting) link.parentNode.scrollLeft = link.offsetLeft - link.parentNode.clientWidth / 3;
    }
  },
  { rootMargin: "-20% 0px -80% 0px" },
);
for (const section of document.querySelectorAll("section")) crossing.observe(section);
