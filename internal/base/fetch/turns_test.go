package fetch

import (
	"testing"
	"time"
)

func TestEarlierDownloadsGoFirstAndNoneWaitsForEver(t *testing.T) {
	start, queue := time.Now(), &turns{free: 1}
	<-queue.ask(9, start)
	last, late, early := queue.ask(1000, start), queue.ask(5, start), queue.ask(0, start.Add(time.Second))
	newer, newest := queue.ask(0, start.Add(6*time.Second)), queue.ask(0, start.Add(21*time.Second))
	order := []<-chan struct{}{early, late, newer, last, newest}
	for passed := range len(order) + 1 {
		for i, its := range order {
			served := false
			select {
			case <-its:
				served = true
			default:
			}
			if served != (i < passed) {
				t.Fatalf("after %d turns, waiter %d has had one: %t", passed, i, served)
			}
		}
		queue.pass()
	}
	if queue.free != 1 {
		t.Errorf("%d turns are free, want 1", queue.free)
	}
}
