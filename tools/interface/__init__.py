"""camber's public interface, as lines that each state one fact. docs/reference/compatibility.md says why."""
