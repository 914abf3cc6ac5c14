package audit

import (
	"strings"
	"testing"
)

// A scanner offers all of a line again after each read. A line end that is
// planted in what was offered before is found only by a second search of it.
func TestNoByteOfALineIsSearchedTwice(t *testing.T) {
	split := splitLines()
	for _, step := range []struct{ offered, line string }{
		{"abc", ""}, {"a\ncdef", ""}, {"a\nc\refg\nh", "a\nc\refg"}, {"h\r", "h"},
	} {
		if _, line, err := split([]byte(step.offered), false); err != nil || string(line) != step.line {
			t.Errorf("%q gives %q and %v, want %q", step.offered, line, err, step.line)
		}
	}
}

func BenchmarkLongLine(b *testing.B) {
	for name, size := range map[string]int{"1MiB": 1 << 20, "8MiB": 8 << 20} {
		file := `{"format":"` + string(exportFormat) + "\"}\n" + string(entryPrefix) + strings.Repeat("1", size) + "}\n"
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if _, err := VerifyFile(strings.NewReader(file), Options{}); err == nil {
					b.Fatal("the file was accepted")
				}
			}
		})
	}
}
