//go:build unix

package tests

// An interruptedPlot pauses wherever a fault is to strike.
type interruptedPlot struct {
	plot
	play func(s *story, pause func())
}

type pausedStories []pausedStory

type pausedStory struct {
	paused  <-chan struct{} // it gets a value at each pause, and is closed at the end
	resumed chan<- struct{}
}

// playToPause adds a story for each plot, and returns once all have paused.
func (d *drill) playToPause(plots ...interruptedPlot) (stories pausedStories) {
	for _, p := range plots {
		paused, resumed := make(chan struct{}, 1), make(chan struct{}, 1)
		p.plot.play = func(s *story) {
			defer close(paused)
			p.play(s, func() {
				paused <- struct{}{}
				s.await(resumed)
			})
		}
		d.playExtra(p.plot)
		stories = append(stories, pausedStory{paused, resumed})
	}
	d.tend(stories.settled(), nil)
	return stories
}

// resume returns a channel that closes once each story has paused again or ended.
func (stories pausedStories) resume() <-chan struct{} {
	for _, s := range stories {
		select {
		case s.resumed <- struct{}{}:
		default: // it has failed
		}
	}
	return stories.settled()
}

func (stories pausedStories) settled() <-chan struct{} {
	return inBackground(func() {
		for _, s := range stories {
			<-s.paused
		}
	})
}
