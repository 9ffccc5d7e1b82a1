// Zoom and pan, by mouse, touch and keys.

globalThis.Viewport = class Viewport {
  constructor(frame, canvas) {
    this.frame = frame;
    this.canvas = canvas;
    this.pointers = new Map();
    this.isDragging = false;
    this.place(0, 0, 1);
    const whileOn = (type, handler, options) => {
      frame.addEventListener(type, (event) => this.isOn && handler.call(this, event), options);
    };
    whileOn("wheel", this.onWheel, { passive: false });
    whileOn("pointerdown", this.onPointerDown);
    whileOn("pointermove", this.onPointerMove);
    whileOn("keydown", this.onKey);
    whileOn(
      "focusin",
      ({ target }) => target !== frame && target.matches(":focus-visible") && this.reveal(target),
    );
    // The end of a drag is no click on the state beneath it.
    whileOn("click", (event) => this.isDragging && event.detail && event.stopPropagation(), true);
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
  }

  get isOn() {
    return !document.body.classList.contains("list");
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.canvas.style.setProperty("transform", `translate(${x}px, ${y}px) scale(${scale})`);
    this.canvas.classList.toggle("far", scale < 0.5);
  }

  get fittingScale() {
    const { clientWidth, clientHeight } = this.frame;
    return Math.min(
      1.2,
      clientWidth / this.canvas.offsetWidth,
      clientHeight / this.canvas.offsetHeight,
    );
  }

  fit() {
    const scale = this.fittingScale;
    const x = (this.frame.clientWidth - scale * this.canvas.offsetWidth) / 2;
    this.place(x, (this.frame.clientHeight - scale * this.canvas.offsetHeight) / 2, scale);
  }

  // The point at x and y in the frame stays where it is.
  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = Math.min(3, Math.max(this.fittingScale / 2, this.scale * factor));
    const ratio = scale / this.scale;
    this.place(x - ratio * (x - this.x), y - ratio * (y - this.y), scale);
  }

  // Put an element as near the middle as keeps the frame full, and large enough to read.
  centre(element) {
    this.zoom(Math.max(1, 0.9 / this.scale));
    const [inner, outer] = [element, this.frame].map((box) => box.getBoundingClientRect());
    const x = this.x + (outer.left + outer.right - inner.left - inner.right) / 2;
    const y = this.y + (outer.top + outer.bottom - inner.top - inner.bottom) / 2;
    const within = (at, spare) => (spare < 0 ? Math.min(0, Math.max(spare, at)) : spare / 2);
    const spareWidth = outer.width - this.scale * this.canvas.offsetWidth;
    const spareHeight = outer.height - this.scale * this.canvas.offsetHeight;
    this.place(within(x, spareWidth), within(y, spareHeight), this.scale);
  }

  reveal(element) {
    const [inner, outer] = [element, this.frame].map((box) => box.getBoundingClientRect());
    const isAcross = inner.left >= outer.left && inner.right <= outer.right;
    const isDown = inner.top >= outer.top && inner.bottom <= outer.bottom;
    if (!(isAcross && isDown) || this.scale < 0.6) this.centre(element);
  }

  onWheel(event) {
    const list = event.target.closest(".states");
    if (list && list.scrollHeight > list.clientHeight && !event.ctrlKey) return;
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(
      Math.exp(-pixels / (event.ctrlKey ? 100 : 500)),
      event.clientX - left,
      event.clientY - top,
    );
  }

  onPointerDown(event) {
    this.isDragging = this.pointers.size > 0;
    this.pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  }

  onPointerMove(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    const now = { x: event.clientX, y: event.clientY };
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!this.isDragging && distance(now, last) < 6) return;
    this.isDragging = true;
    this.frame.setPointerCapture(event.pointerId);
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    this.pointers.set(event.pointerId, now);
    const share = 1 / this.pointers.size;
    this.place(this.x + share * (now.x - last.x), this.y + share * (now.y - last.y), this.scale);
    if (other) {
      const { left, top } = this.frame.getBoundingClientRect();
      const factor = distance(now, other) / distance(last, other) || 1;
      this.zoom(factor, (now.x + other.x) / 2 - left, (now.y + other.y) / 2 - top);
    }
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = {
      ArrowLeft: [80, 0],
      ArrowRight: [-80, 0],
      ArrowUp: [0, 80],
      ArrowDown: [0, -80],
    }[event.key];
    const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
    if (step) this.place(this.x + step[0], this.y + step[1], this.scale);
    else if (factor) this.zoom(factor);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }
};
