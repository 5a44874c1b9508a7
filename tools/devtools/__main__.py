"""The command line of ./dev."""

import argparse
import signal
import sys

from devtools import build, console, install, lint
from devtools.shell import DevError, say


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev",
        description="Builds, tests and shows Rowtide. Each command installs what it is missing.",
        epilog="docs/development.md says more.",
    )
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND").add_parser

    demo = add("demo", help="start a hub that replicates a sample shop under live load")
    demo.add_argument("--seconds", type=_positive, metavar="N", help="default: until Ctrl-C")

    add("build", help="leave the optimised program at build/release/rowtide")

    test = add("test", help="run the tests")
    test.add_argument(
        "suite",
        nargs="?",
        help="unit, fuzz, system, long, package, or NAME of a test_NAME.py",
    )
    test.add_argument(
        "rest", nargs=argparse.REMAINDER, help="passed on to pytest, ctest or libFuzzer"
    )

    soak = add("soak", help="inject faults at random, and compare every row after each few")
    soak.add_argument("--faults", type=_positive, metavar="N", default=1000, help="at least")
    soak.add_argument("--minutes", type=_positive, metavar="N", default=30, help="at least")

    check = add("lint", help="run the formatters, linters and type checker")
    check.add_argument("words", nargs="*", metavar="TOOL|PATH", help="default: all of both")
    check.add_argument("--fix", action="store_true", help="let the formatters edit files")

    bench = add("bench", help="measure Rowtide against its peers")
    bench.add_argument(
        "name", nargs="?", help="one of docs/performance.md (default: all), or chart"
    )
    bench.add_argument("--rows", type=_positive, metavar="N", default=1_000_000)
    bench.add_argument("--runs", type=_positive, metavar="N", default=3)

    add("package", help="make a .deb")

    web = add("console", help="work on the web console").add_subparsers(
        dest="action", required=True
    )
    serve = web.add_parser("serve", help="serve it from its sources, reloading at each edit")
    serve.add_argument("hub", nargs="?", default="http://127.0.0.1:1717", metavar="HUB_URL")
    web.add_parser("types", help="write its types of the API from the hub's OpenAPI file")

    services = add("services", help="start or stop test servers")
    actions = services.add_subparsers(dest="action", required=True)
    up = actions.add_parser("up", help="start servers and print NAME=URL for each")
    up.add_argument("names", nargs="+", metavar="NAME")
    down = actions.add_parser("down", help="stop them (default: all) and remove their data")
    down.add_argument("names", nargs="*", metavar="NAME")
    return parser.parse_args()


def _run(arguments: argparse.Namespace) -> None:
    install.enter_venv()
    # These import database drivers, which exist only in the virtual environment.
    from bench.suite import run_benchmarks
    from devtools import demo, services, suites

    match arguments.command:
        case "build":
            print(build.build("release") / "rowtide")
        case "package":
            print(build.package(build.build("release")))
        case "console" if arguments.action == "serve":
            console.serve(arguments.hub)
        case "console":
            console.write_api_types(build.program())
        case "demo":
            demo.demo(arguments.seconds)
        case "test":
            suites.test(arguments.suite, arguments.rest)
        case "soak":
            suites.soak(arguments.faults, arguments.minutes)
        case "lint":
            lint.lint(arguments.words, arguments.fix)
        case "bench":
            run_benchmarks(arguments.name, arguments.rows, arguments.runs)
        case "services" if arguments.action == "up":
            services.up(arguments.names)
        case "services":
            services.down(arguments.names)


def main() -> int:
    arguments = _parse_arguments()
    # However the command is told to end, it unwinds and takes its servers with it.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        _run(arguments)
    except DevError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
