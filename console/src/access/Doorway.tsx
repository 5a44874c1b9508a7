import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import logo from "../app/logo.svg";
import { Button, Objections, useTitle } from "../kit";
import css from "./Doorway.module.css";

/** The page around whatever comes before a sign-in. */
export function Doorway({
  title,
  intro,
  children,
}: {
  title: string;
  intro?: string;
  children: ReactNode;
}) {
  useTitle(title);
  return (
    <main className={css.doorway}>
      <img src={logo} alt="" />
      <h1>{title}</h1>
      {intro && <p className="muted">{intro}</p>}
      <div className={css.panel}>{children}</div>
    </main>
  );
}

interface FormProps {
  verb: string;
  action: (credentials: { name: string; password: string }) => Promise<unknown>;
  children: ReactNode;
}

export function CredentialsForm({ verb, action, children }: FormProps) {
  const sending = useMutation({
    mutationFn: (form: FormData) =>
      action({ name: String(form.get("name")).trim(), password: String(form.get("password")) }),
  });
  return (
    <form
      className={css.form}
      onSubmit={(event) => {
        event.preventDefault();
        sending.mutate(new FormData(event.currentTarget));
      }}
    >
      <Objections error={sending.error}>{children}</Objections>
      <Button type="submit" variant="primary" busy={sending.isPending}>
        {verb}
      </Button>
    </form>
  );
}
