// The map: its points, their labels at each zoom, and the word under a pointer.

import { title } from "../entries.js";
import { Camera } from "./camera.js";
import { watchGestures } from "./gestures.js";
import { Room, crowded, label, sparse } from "./labels.js";
import { Layers } from "./layers.js";
import { OVERSIZE, Sheet } from "./sheet.js";

const STEPS_PER_DOUBLING = 3; // of the zoom, at which labels are chosen again
const QUICK_DOTS = 1500; // so few can be drawn in the middle of a drag
const REST_MS = 140;
const ROOMY = 14; // the zoom at which a word is shown is at most √words over this
const REACH = 12; // pixels within which a pointer means a dot

const withLabel = (point) => Object.assign(point, label(title(point)));
const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(values.length * share)];

export class Plot {
  #points = [];
  #lit = [];
  #labels = null; // for one step of the zoom
  #dotsDrawn = Infinity;
  #resting = 0;
  #isUnreported = false;
  #opened = null;
  #repaint = () => this.layers.paint();

  /** `on` has `hover(point, pixel)`, `chosen(word)` and `moved()`. */
  constructor(Bokeh, surface, on) {
    Object.assign(this, { Bokeh, on });
    this.camera = new Camera(surface, () => this.#onMove());
    this.sheet = new Sheet(Bokeh, this.camera);
    this.layers = new Layers(Bokeh, this.sheet.figure, surface);
    this.resizes = new ResizeObserver(() => {
      const wasWhole = this.isWhole;
      this.camera.measure();
      if (wasWhole) this.camera.view = this.camera.whole;
      this.#draw();
    });
    addEventListener("themechange", this.#repaint);
    watchGestures(surface, this.camera, {
      hover: (pixel) => on.hover(pixel && this.#pointAt(pixel), pixel),
      tap: (pixel) => {
        const point = this.#pointAt(pixel);
        if (point) on.chosen(point.word);
      },
    });
  }

  async setWords({ words, labels, x, y, clusters }, { keepsView }) {
    const point = (word, i) => ({
      word,
      label: labels?.[i],
      x: x[i],
      y: y[i],
      cluster: clusters[i],
    });
    this.#points = words.map(point).map(withLabel);
    this.camera.cover(this.#points);
    if (!keepsView) this.camera.view = this.camera.whole;
    this.layers.setDots(this.#points);
    this.light([]);
    await (this.#opened ??= this.sheet.open(this.Bokeh));
    this.resizes.observe(this.camera.surface);
  }

  light(near) {
    this.#lit = near.map((point) => withLabel({ ...point }));
    this.#labels = null;
    this.layers.setLit(this.#lit);
    this.#draw();
  }

  /** Frames a point and most of those around it: a few may lie across the map. */
  showAround([{ x, y }, ...around]) {
    const radius =
      quantile(
        around.map((point) => Math.hypot(point.x - x, point.y - y)),
        0.7,
      ) ?? 0;
    const { size, whole } = this.camera;
    const closest = (whole.scale * Math.sqrt(this.#points.length)) / ROOMY;
    const scale = Math.max(whole.scale, Math.min(closest, (0.38 * Math.min(...size)) / radius));
    this.camera.glideTo({ x, y, scale });
  }

  showCluster(cluster) {
    const members = this.#points.filter((point) => point.cluster === cluster);
    const [x, y] = ["x", "y"].map((axis) =>
      quantile(
        members.map((point) => point[axis]),
        0.5,
      ),
    );
    this.showAround([{ x, y }, ...members]);
  }

  showPlace([x, y, zoom]) {
    this.camera.stop();
    this.camera.moveTo({ x, y, scale: this.camera.whole.scale * zoom });
  }

  showWhole() {
    this.camera.glideTo(this.camera.whole);
  }

  /** The centre and the zoom, as the address holds them. */
  get place() {
    const { view, whole } = this.camera;
    return [view.x, view.y, view.scale / whole.scale].map((value) => Number(value.toFixed(2)));
  }

  get isWhole() {
    const [{ view, whole }, [, , zoom]] = [this.camera, this.place];
    return zoom === 1 && Math.hypot(view.x - whole.x, view.y - whole.y) * view.scale < 1;
  }

  /** Stops any movement, without reporting it. */
  halt() {
    this.camera.stop();
    this.#isUnreported = false;
  }

  remove() {
    this.camera.stop();
    clearTimeout(this.#resting);
    this.resizes.disconnect();
    removeEventListener("themechange", this.#repaint);
    this.#opened?.then(() => this.sheet.remove());
  }

  #onMove() {
    const { sheet } = this;
    this.on.hover(null);
    this.#isUnreported = true;
    sheet.slide();
    if (sheet.isShort && !sheet.isStretched && this.#dotsDrawn < QUICK_DOTS) this.#draw();
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => {
      if (sheet.isStretched || (sheet.isShort && this.#dotsDrawn < this.#points.length))
        this.#draw();
      if (this.#isUnreported) this.on.moved();
    }, REST_MS);
  }

  #draw() {
    const { camera, layers } = this;
    const step = Math.floor(Math.log2(camera.view.scale) * STEPS_PER_DOUBLING);
    if (this.#labels?.step !== step) {
      const [room, scale] = [new Room(), 2 ** (step / STEPS_PER_DOUBLING)];
      const lit = new Set(this.#lit.map(({ word }) => word));
      const bright = crowded(this.#lit, scale, room);
      const plain = sparse(
        this.#points.filter(({ word }) => !lit.has(word)),
        scale,
        room,
      );
      this.#labels = { step, bright, plain };
      // Dots grow with the room between them.
      const gap = Math.min(...camera.size) / Math.sqrt(this.#points.length);
      layers.setDotSize(
        Math.min(8, Math.max(2.2, (gap / 2) * Math.sqrt(scale / camera.whole.scale))),
      );
    }
    const isOnSheet = (point) =>
      camera
        .pixel(point)
        .every((at, axis) => Math.abs(at / camera.size[axis] - 0.5) < OVERSIZE / 2);
    this.#labels.drawn = this.#labels.plain.filter(({ point }) => isOnSheet(point));
    this.#dotsDrawn = this.#points.filter(isOnSheet).length;
    layers.setLitLabels(this.#labels.bright, camera.view.scale);
    layers.labels.set(this.#labels.drawn);
    this.sheet.draw();
  }

  /** The point whose label or dot is at a pixel. */
  #pointAt([left, top]) {
    if (!this.#labels) return null;
    const isUnder = ({ point, dx, dy }) => {
      const [x, y] = this.camera.pixel(point);
      return Math.abs(x + dx - left) < point.width / 2 + 2 && Math.abs(y - dy - top) < 8;
    };
    const distance = (point) => {
      const [x, y] = this.camera.pixel(point);
      return Math.hypot(x - left, y - top);
    };
    const nearest = (among) =>
      among.filter((point) => distance(point) < REACH).sort((a, b) => distance(a) - distance(b))[0];
    const { bright, drawn } = this.#labels;
    return (
      bright.find(isUnder)?.point ??
      nearest(this.#lit) ??
      drawn.find(isUnder)?.point ??
      nearest(this.#points)
    );
  }
}
