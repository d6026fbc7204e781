package state

// TasksPart holds the scheduled tasks by name.
const TasksPart = "tasks"

// TaskHost starts a task's program.
const TaskHost = LabDir + `\task.exe`

// Task runs as SYSTEM, and only on demand.
type Task struct{ Execute, Arguments string }
