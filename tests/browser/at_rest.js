// Lets a test wait for exactly as long as the page has something to do: a rerun, an upload or a debounce.
(() => {
  // A tab that serves several tests is given this script by each.
  if (window.atRest) return;
  const RERUN_REQUEST = 11, NEW_RUN = 4, SCRIPT_FINISHED = 6, FOR_ANOTHER_RERUN = 2, LONGEST_DEBOUNCE = 200, LONGEST_HOLD = 600;
  const waiting = new Set();

  // The top-level fields of a protobuf message, of which Streamlit's have only numbers and nested parts.
  function fields(data) {
    const bytes = new Uint8Array(data), found = {};
    let at = 0;
    function number() {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[at] & 127) * scale;
        if (!(bytes[at++] & 128)) return value;
      }
    }
    while (at < bytes.length) {
      const tag = number();
      found[tag >> 3] = number();
      if (tag & 2) at += found[tag >> 3];
    }
    return found;
  }

  window.WebSocket = class extends WebSocket {
    constructor(...given) {
      super(...given);
      this.addEventListener("close", () => waiting.delete(this));
      // A run's messages are handed over together, as the page would draw itself again for every few.
      let held = [], timer, last = Promise.resolve();
      const handOver = () => {
        cancel(timer);
        const batch = held.splice(0);
        last = last.then(() => {
          for (const data of batch) this.dispatchEvent(new MessageEvent("message", { data }));
          // Streamlit empties the page if a run begins before it has drawn the one that changed the page.
          if (batch.some((data) => NEW_RUN in fields(data))) return new Promise((drawn) => start(drawn, 5));
        });
      };
      this.addEventListener("message", (event) => {
        const outcome = fields(event.data)[SCRIPT_FINISHED];
        const isLast = outcome !== undefined && outcome !== FOR_ANOTHER_RERUN;
        if (!event.isTrusted) return isLast && waiting.delete(this);
        event.stopImmediatePropagation();
        if (held.push(event.data) === 1) timer = start(handOver, LONGEST_HOLD);
        if (isLast || !waiting.has(this)) handOver();
      });
    }
    send(data) {
      if (RERUN_REQUEST in fields(data)) waiting.add(this);
      super.send(data);
    }
  };

  window.XMLHttpRequest = class extends XMLHttpRequest {
    send(body) {
      waiting.add(this);
      this.addEventListener("loadend", () => waiting.delete(this));
      super.send(body);
    }
  };

  const { setTimeout: start, clearTimeout: cancel } = window;
  window.setTimeout = (work, delay = 0, ...given) => {
    const timer = start(() => (waiting.delete(timer), work(...given)), delay);
    if (delay <= LONGEST_DEBOUNCE) waiting.add(timer);
    return timer;
  };
  window.clearTimeout = (timer) => (waiting.delete(timer), cancel(timer));

  const BUSY = '[data-test-script-state]:not([data-test-script-state="notRunning"]), [data-testid="stSkeleton"]';
  window.atRest = async () => {
    const deadline = Date.now() + 30_000;
    // Twice in a row, as React does some of its work after drawing.
    for (let calm = 0; calm < 2; calm = waiting.size || document.querySelector(BUSY) ? 0 : calm + 1) {
      if (Date.now() > deadline) throw new Error("The page does not come to rest.");
      await new Promise((next) => start(next, 10));
    }
  };
})();
