// M goes to the comment, and Enter or Escape leaves it, so that the other keys work again.
export default function () {
  const box = () => document.querySelector('input[aria-label="Comment"]');
  const enter = (event) => {
    if (event.key !== "m" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
    event.preventDefault();
    box()?.focus();
  };
  const leave = (event) => event.target === box() && ["Enter", "Escape"].includes(event.key) && box().blur();
  document.addEventListener("keydown", enter);
  document.addEventListener("keyup", leave);
  return () => {
    document.removeEventListener("keydown", enter);
    document.removeEventListener("keyup", leave);
  };
}
