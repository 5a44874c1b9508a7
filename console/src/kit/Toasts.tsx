import { X } from "lucide-react";
import { useEffect, useState, useSyncExternalStore } from "react";
import { Link } from "react-router-dom";
import { problemsOf } from "../api/client";
import { Dot, type Tone } from "./Badge";
import { IconButton } from "./Button";
import { Finding } from "./Problem";
import css from "./Toasts.module.css";

interface Toast {
  title: string;
  detail?: string;
  tone?: Tone;
  /** Makes the title a link. */
  to?: string;
}

type Shown = Toast & { id: number };

const mostAtOnce = 3;
const lifetime = 7000;

let shown: Shown[] = [];
let lastId = 0;
const listeners = new Set<() => void>();

function show(next: Shown[]) {
  shown = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

const dismiss = (id: number) => show(shown.filter((each) => each.id !== id));

export function toast(news: Toast): void {
  show([...shown, { ...news, id: ++lastId }].slice(-mostAtOnce));
}

/** For an action that has no place of its own to show a <Failure>. */
export function toastFailure(error: unknown): void {
  for (const { summary, cause, fix } of problemsOf(error)) {
    toast({ tone: "danger", title: summary, detail: `${cause} ${fix}` });
  }
}

function ToastCard({ id, title, detail, tone = "good", to }: Shown) {
  const [isHeld, setHeld] = useState(false);
  useEffect(() => {
    if (isHeld) return;
    const timer = setTimeout(() => dismiss(id), lifetime);
    return () => clearTimeout(timer);
  }, [id, isHeld]);
  const hold = () => setHeld(true);
  const release = () => setHeld(false);
  return (
    <li
      className={css.toast}
      onPointerEnter={hold}
      onPointerLeave={release}
      onFocus={hold}
      onBlur={release}
    >
      <Dot tone={tone} />
      <div>
        <strong>
          {to ? (
            <Link to={to} onClick={() => dismiss(id)}>
              {title}
            </Link>
          ) : (
            title
          )}
        </strong>
        {detail && (
          <p className="muted">
            <Finding>{detail}</Finding>
          </p>
        )}
      </div>
      <IconButton small label="Dismiss" icon={X} onClick={() => dismiss(id)} />
    </li>
  );
}

export function Toasts() {
  const toasts = useSyncExternalStore(subscribe, () => shown);
  return (
    <section aria-label="Messages" aria-live="polite">
      <ol className={css.toasts}>
        {toasts.map((each) => (
          <ToastCard key={each.id} {...each} />
        ))}
      </ol>
    </section>
  );
}
