"""camber's public interface, as lines that each state one fact. docs/compatibility.md says what they are for."""
