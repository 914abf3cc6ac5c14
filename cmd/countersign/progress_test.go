package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressBar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal, pipe strings.Builder
		for _, bar := range []*progressBar{progressBarIn(&terminal, "Go", 15), newProgressBar(&pipe, "Go")} {
			bar.Set(1, 4)
			time.Sleep(frameInterval)
			bar.Set(2, 4)
			bar.Set(3, 4)
			bar.Clear()
		}
		if want := "\rGo [##  ]  50%\r" + strings.Repeat(" ", 14) + "\r"; terminal.String() != want || pipe.Len() > 0 {
			t.Errorf("drew %q on the terminal and %q elsewhere", terminal.String(), pipe.String())
		}
	})
}
