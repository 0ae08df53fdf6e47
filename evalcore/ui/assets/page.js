// What every page needs of the browser. Streamlit runs it again at times, so it sets itself up only once.
(() => {
  if (window.evalcoreIsSetUp) return;
  window.evalcoreIsSetUp = true;

  // Streamlit adds an entry for every change of the address. One action makes one, so that Back goes back.
  let mayAdd = false;
  for (const action of ["pointerdown", "keydown", "click"]) {
    addEventListener(action, (event) => (mayAdd ||= action !== "click" || !event.detail), true);
  }
  addEventListener("popstate", () => (mayAdd = false), true);
  const add = history.pushState.bind(history);
  history.pushState = (state, title, address) => {
    if (new URL(address, location).href === location.href) return;
    mayAdd ? add(state, title, address) : history.replaceState(state, title, address);
    mayAdd = false;
  };

  // The second click of a double click would start or store everything twice, or decide the next case unseen.
  // Other buttons with a key are for stepping.
  const DECIDING = ["pass", "fail", "rating", "cause"].map((name) => `[class*="st-key-${name}-"]`);
  const BUTTONS = ['[data-testid="stButton"]:not(:has(kbd))', '[data-testid="stFormSubmitButton"]', ...DECIDING].join();
  addEventListener("click", (event) => event.detail > 1 && event.target.closest(BUTTONS) && event.stopPropagation(), true);

  // Tab leads from a key or password to its eye, and Streamlit would then never take what was typed.
  addEventListener("focusin", ({ target }) => {
    const box = target.matches("button") && target.closest('[data-testid="stTextInput"]')?.querySelector("input");
    if (box) box.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
  });

  // In an open popover the arrow keys are its own, or they would step to the next case and drop what was typed.
  document.documentElement.addEventListener("keydown", (event) => {
    if (event.key?.startsWith("Arrow") && document.querySelector('[data-testid="stPopoverBody"]')) event.stopPropagation();
  });

  // A reload, the menu and Back drop what was typed and not saved, so they ask first while such a text is on the page.
  let typedIn = null;
  const hasTyped = () => typedIn?.isConnected && typedIn.value;
  // A case's steps and pasted cases are kept on the server.
  const OUTLASTS_THE_PAGE = '[class*="st-key-step-"], [class*="st-key-pasted"]';
  const SAVES = /^(Save|Add|Create|Publish|Discard)/;
  addEventListener("input", (event) => event.target.closest('[data-testid="stTextArea"]') && (typedIn = event.target), true);
  addEventListener("click", (event) => SAVES.test(event.target.closest("button")?.querySelector("p")?.textContent) && (typedIn = null), true);
  addEventListener("beforeunload", (event) => hasTyped() && event.preventDefault());
  function askBeforeLeaving(event) {
    if (!hasTyped() || typedIn.closest(OUTLASTS_THE_PAGE)) return;
    if (confirm("Leave this page? What you typed here is not saved.")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => event.target.closest(".st-key-menu a") && askBeforeLeaving(event), true);
  window.navigation?.addEventListener("navigate", (event) => event.navigationType === "traverse" && event.cancelable && askBeforeLeaving(event));

  // The server closes the page of someone who lost their sign-in or their role. Loading it again says so.
  const standing = () => fetch("/_stcore/host-config").then((reply) => reply.headers.get("X-Evalcore-Role"), () => null);
  const first = standing();
  async function check() {
    const now = await standing();
    if (now === null || now === (await first)) return;
    typedIn = null;
    location.reload();
  }
  new MutationObserver(check).observe(document.body, { subtree: true, attributeFilter: ["data-test-connection-state"] });
  document.addEventListener("visibilitychange", () => document.hidden || check());
})();
