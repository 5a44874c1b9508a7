import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button, Card, Objections, toast } from "../kit";
import css from "./Settings.module.css";

interface Props {
  title: string;
  description: string;
  verb?: string;
  /** What the toast says afterwards. */
  done: string;
  readOnly?: boolean;
  /** Empties the fields after a success. */
  clears?: boolean;
  action: (form: FormData) => Promise<unknown>;
  children: ReactNode;
}

export function FormCard({
  title,
  description,
  verb = "Save",
  done,
  readOnly,
  clears,
  action,
  children,
}: Props) {
  const saving = useMutation({
    mutationFn: (form: HTMLFormElement) => action(new FormData(form)),
    onSuccess(_reply, form) {
      if (clears) form.reset();
      toast({ title: done });
    },
  });
  return (
    <Card title={title} description={description}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          saving.mutate(event.currentTarget);
        }}
      >
        <fieldset disabled={readOnly} className={css.form}>
          <Objections error={saving.error}>{children}</Objections>
          {!readOnly && (
            <Button type="submit" variant="primary" busy={saving.isPending}>
              {verb}
            </Button>
          )}
        </fieldset>
      </form>
    </Card>
  );
}
