package fetch

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A download gives way to earlier ones for a second for each rank. The bound keeps its server from closing the connection.
const (
	yieldPerRank = time.Second
	maxYield     = 20 * time.Second
)

// hashing leaves one processor to other work, however many downloads are being hashed.
var hashing = &turns{free: max(1, runtime.GOMAXPROCS(0)-1)}

// turns is a semaphore that serves first whoever is due first.
type turns struct {
	mutex   sync.Mutex
	free    int
	waiting []waiter
}

type waiter struct {
	due time.Time
	its chan struct{}
}

// ask returns what is closed once the caller has a turn, which it must then pass on.
func (t *turns) ask(rank int, now time.Time) <-chan struct{} {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	w := waiter{now.Add(min(time.Duration(rank)*yieldPerRank, maxYield)), make(chan struct{})}
	if t.free > 0 {
		t.free--
		close(w.its)
	} else {
		t.waiting = append(t.waiting, w)
		slices.SortStableFunc(t.waiting, func(a, b waiter) int { return a.due.Compare(b.due) })
	}
	return w.its
}

func (t *turns) pass() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.waiting) == 0 {
		t.free++
		return
	}
	close(t.waiting[0].its)
	t.waiting = t.waiting[1:]
}

// takingTurns holds a download back while the processors are busy with those that are needed sooner.
type takingTurns struct {
	to   io.Writer
	rank int
}

func (t takingTurns) Write(p []byte) (int, error) {
	<-hashing.ask(t.rank, time.Now())
	defer hashing.pass()
	return t.to.Write(p)
}
