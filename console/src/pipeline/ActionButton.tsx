import { Button, type Look, type MenuItem } from "../kit";

/**
 * A menu's item as a button of its own. `of` completes its label, as "all" does "Pause". The second
 * click of a double click does nothing.
 */
export function ActionButton({
  action,
  of,
  ...look
}: Look & { action: MenuItem | false; of?: string }) {
  if (!action) return null;
  return (
    <Button icon={action.icon} onClick={(event) => event.detail < 2 && action.onSelect()} {...look}>
      {of ? `${action.label} ${of}` : action.label}
    </Button>
  );
}
