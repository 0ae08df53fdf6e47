// M goes to the comment, and Enter or Escape leaves it, so that the other keys work again.
export default function () {
  const box = () => document.querySelector('input[aria-label="Comment"]');
  const enter = (event) => {
    if (event.key !== "m" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
    event.preventDefault();
    box()?.focus();
  };
  const leave = (event) => event.target === box() && ["Enter", "Escape"].includes(event.key) && box().blur();
  // A choice that kept the focus after a click would take the arrow keys for itself.
  const letGo = (event) => {
    const choice = event.detail && event.target.closest('[data-testid="stButtonGroup"] button');
    if (choice) setTimeout(() => choice.blur());
  };
  document.addEventListener("click", letGo, true);
  document.addEventListener("keydown", enter);
  document.addEventListener("keyup", leave);
  return () => {
    document.removeEventListener("click", letGo, true);
    document.removeEventListener("keydown", enter);
    document.removeEventListener("keyup", leave);
  };
}
