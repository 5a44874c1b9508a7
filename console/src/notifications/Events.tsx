import { ChevronDown, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router-dom";
import type { Notification } from "../api/notifications";
import { idOf, nameOf } from "../api/pipelines";
import { Finding, Fix, Time, type Tone } from "../kit";
import { entityPath, pipelinePath } from "../lib/paths";
import css from "./Events.module.css";
import { concerning, entityOf, kindLooks } from "./kinds";

export function Events({ children }: { children: ReactNode }) {
  return (
    <ol aria-label="Events" className={css.events}>
      {children}
    </ol>
  );
}

interface EventProps {
  icon: LucideIcon;
  tone: Tone;
  title: string;
  about: string;
  time: string;
  /** Shown when it is opened. */
  children?: ReactNode;
}

export function Event({ icon: Icon, tone, title, about, time, children }: EventProps) {
  const line = (
    <>
      <span data-tone={tone} className={css.icon}>
        <Icon />
      </span>
      <span className={css.words}>
        <strong>
          <Finding>{title}</Finding>
        </strong>
        <span className="muted small">{about}</span>
      </span>
      <Time>{time}</Time>
    </>
  );
  if (!children)
    return (
      <li>
        <div className={css.line}>{line}</div>
      </li>
    );
  return (
    <li>
      <details>
        <summary className={css.line}>
          {line}
          <ChevronDown />
        </summary>
        <div className={css.details}>{children}</div>
      </details>
    </li>
  );
}

const mostLinked = 20;

/** `entities` are as a notification names them. */
export function EntityLinks({ pipeline, entities }: { pipeline: string; entities: string[] }) {
  return entities
    .slice(0, mostLinked)
    .map(entityOf)
    .map((each) => (
      <Link key={idOf(each)} to={entityPath(pipeline, each)}>
        {nameOf(each)}
      </Link>
    ));
}

export function NotificationEvent({ notification }: { notification: Notification }) {
  const { kind, pipeline, entities, problem, time } = notification;
  const { label, tone, icon } = kindLooks[kind];
  const about = [label, pipeline, concerning(notification)].filter(Boolean).join(" · ");
  return (
    <Event icon={icon} tone={tone} title={problem.summary} about={about} time={time}>
      {problem.cause && (
        <p className={css.cause}>
          <Finding>{problem.cause}</Finding>
        </p>
      )}
      {problem.fix && <Fix>{problem.fix}</Fix>}
      <div className={css.links}>
        {!pipeline.endsWith(" (deleted)") && (
          <>
            <Link to={pipelinePath(pipeline)}>{pipeline}</Link>
            <EntityLinks pipeline={pipeline} entities={entities} />
          </>
        )}
        <code className="muted">{problem.code}</code>
      </div>
    </Event>
  );
}
