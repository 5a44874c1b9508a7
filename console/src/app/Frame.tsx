import {
  Bell,
  ChevronsUpDown,
  LogOut,
  Monitor,
  Moon,
  Settings,
  Sun,
  UserRound,
  Waypoints,
} from "lucide-react";
import { useState } from "react";
import {
  Link,
  NavLink,
  Outlet,
  ScrollRestoration,
  useLocation,
  useNavigate,
  useParams,
} from "react-router-dom";
import { api } from "../api/client";
import { useLive } from "../api/live";
import type { Notification } from "../api/notifications";
import { type Summary, usePipelines } from "../api/pipelines";
import { type Session, switchSession } from "../api/session";
import { Dot, Menu, Toasts, toast, toastFailure } from "../kit";
import { sentenceCase } from "../lib/format";
import { entityPath, pipelinePath } from "../lib/paths";
import { concerning, entityOf, kindLooks } from "../notifications/kinds";
import { useUnreadCount } from "../notifications/unread";
import { pipelineGroupOf, stateLooks } from "../pipelines/states";
import { forgetDrafts } from "../query/drafts";
import css from "./Frame.module.css";
import logo from "./logo.svg";
import { applyTheme, savedTheme } from "./theme";

function announce(news: Notification) {
  const { kind, pipeline, entities, problem } = news;
  const [only, another] = entities.map(entityOf);
  const { label, tone } = kindLooks[kind];
  const to = only && !another ? entityPath(pipeline, only) : pipelinePath(pipeline);
  toast({
    tone,
    to,
    title: `${label}: ${[pipeline, concerning(news)].filter(Boolean).join(", ")}`,
    detail: problem.summary,
  });
}

function Unread() {
  const unread = useUnreadCount();
  if (unread === 0) return null;
  return (
    <span className={css.unread}>
      {unread > 99 ? "99+" : unread} <span className="visually-hidden">unread</span>
    </span>
  );
}

function PipelineLinks({ pipelines }: { pipelines: Summary[] }) {
  return (
    <div className={`${css.pipelines} wide-only`}>
      {pipelines.map((each) => (
        <NavLink
          key={each.name}
          to={pipelinePath(each.name)}
          title={stateLooks[pipelineGroupOf(each)].label}
        >
          <Dot tone={stateLooks[pipelineGroupOf(each)].tone} />
          <span className="truncate">{each.name}</span>
        </NavLink>
      ))}
    </div>
  );
}

const themes = [
  { id: "system", label: "System theme", icon: Monitor },
  { id: "light", label: "Light theme", icon: Sun },
  { id: "dark", label: "Dark theme", icon: Moon },
] as const;

function AccountMenu({ session }: { session: Session }) {
  const navigate = useNavigate();
  const [theme, setTheme] = useState(savedTheme);
  const themeItems = themes.map(({ id, label, icon }) => ({
    label,
    icon,
    checked: id === theme,
    onSelect() {
      applyTheme(id);
      setTheme(id);
    },
  }));
  const signOut = () =>
    api.DELETE("/session").then(() => {
      forgetDrafts();
      switchSession(null);
    }, toastFailure);
  const items = [
    { label: "Your account", icon: UserRound, onSelect: () => navigate("/settings") },
    ...themeItems,
    { label: "Sign out", icon: LogOut, onSelect: signOut },
  ];
  return (
    <Menu label="Account" variant="quiet" className={css.account} items={items}>
      <span className="visually-hidden">Account: {session.user}</span>
      <span aria-hidden className={css.avatar}>
        {session.user.charAt(0).toUpperCase()}
      </span>
      <span aria-hidden className={css.who}>
        <span className="truncate">{session.user}</span>
        <span className="muted small">{sentenceCase(session.role)}</span>
      </span>
      <ChevronsUpDown className="wide-only" />
    </Menu>
  );
}

export function Frame({ session }: { session: Session }) {
  const { pipeline } = useParams();
  const { pathname } = useLocation();
  const pipelines = usePipelines().data ?? [];
  const isLive = useLive(pipelines.find(({ name }) => name === pipeline)?.name, announce);
  return (
    <div className={css.frame}>
      <a href="#main" className={css.skip}>
        Skip to the content
      </a>
      <header className={css.side}>
        <Link to="/" className={css.brand} aria-label="Rowtide">
          <img src={logo} alt="" />
          <span className="wide-only">Rowtide</span>
        </Link>
        <nav aria-label="Main" className={css.nav}>
          <NavLink
            to="/"
            end
            className={pathname.startsWith("/pipelines/") ? css.within : undefined}
          >
            <Waypoints /> Pipelines
          </NavLink>
          <NavLink to="/notifications">
            <Bell /> Notifications <Unread />
          </NavLink>
          <NavLink to="/settings">
            <Settings /> Settings
          </NavLink>
          {pipelines.length > 0 && <PipelineLinks pipelines={pipelines} />}
        </nav>
        <AccountMenu session={session} />
      </header>
      <main id="main" tabIndex={-1} className={css.main}>
        {!isLive && (
          <p role="status" className={css.offline}>
            The hub is not answering, so what you see may be out of date. Trying again…
          </p>
        )}
        <Outlet />
      </main>
      <Toasts />
      <ScrollRestoration />
    </div>
  );
}
