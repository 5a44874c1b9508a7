import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { classes } from "../lib/classes";
import { Button, IconButton } from "./Button";
import css from "./Dialog.module.css";
import { Objections } from "./Objections";

interface DialogProps {
  title: string;
  onClose: () => void;
  /** Called by Enter in a field, or by a button of type "submit". */
  onSubmit?: (form: FormData) => void;
  actions?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/** Modal for as long as it is rendered. The focus goes to its first field, and back afterwards. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      className={classes(css.dialog, wide && css.wide)}
      aria-labelledby={id}
      onCancel={(event) => {
        // A dismissed file picker sends the same event.
        if (event.target === event.currentTarget) onClose();
      }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.(new FormData(event.currentTarget));
        }}
      >
        <div className={css.head}>
          <h2 id={id}>{title}</h2>
          <IconButton small label="Close" icon={X} onClick={onClose} />
        </div>
        <div className={css.body}>{children}</div>
        {actions && <div className={css.actions}>{actions}</div>}
      </form>
    </dialog>
  );
}

interface ActionDialogProps extends Omit<DialogProps, "onSubmit" | "actions"> {
  /** The button's words. */
  verb: string;
  /** Those of the button that only closes it. */
  cancel?: string;
  danger?: boolean;
  disabled?: boolean;
  action: (form: FormData) => Promise<unknown>;
}

/** Asks before an action. It closes once that succeeds, and otherwise shows why it failed. */
export function ActionDialog({
  verb,
  cancel = "Cancel",
  danger,
  disabled,
  action,
  children,
  ...rest
}: ActionDialogProps) {
  const doing = useMutation({
    mutationFn: (form: FormData) => action(form),
    onSuccess: () => rest.onClose(),
  });
  const actions = (
    <>
      <Button onClick={rest.onClose}>{cancel}</Button>
      <Button
        type="submit"
        variant={danger ? "danger" : "primary"}
        busy={doing.isPending}
        disabled={disabled}
      >
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog {...rest} onSubmit={doing.mutate} actions={actions}>
      <Objections error={doing.error}>{children}</Objections>
    </Dialog>
  );
}
