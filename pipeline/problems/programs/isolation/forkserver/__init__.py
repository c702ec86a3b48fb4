"""The program that forks, confines and ends untrusted processes.

It starts in a new interpreter, as the top-level package `forkserver`, so that nothing else of
evostudy is in a fork's memory. Its modules therefore import each other relatively.

    caller ── control ──> server      asks for a fork and passes the three ends below
    caller ── leash ────> server      asks how that fork is doing; closing it kills the fork
    caller <─ channel ──> fork        requests and replies
    caller <─ output ──── fork        standard output and error

The kernel closes a dead caller's sockets, so even SIGKILL leaves nothing running.
"""
