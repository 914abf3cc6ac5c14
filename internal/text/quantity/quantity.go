// Package quantity reads and writes durations and exact decimal numbers, alike
// in the configuration and in parameters.
package quantity

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/internal/text/phrase"
)

const day = 24 * time.Hour

// ParseDuration reads 1d12h, and any spelling that has only one meaning, such as "1 hour 30 min".
func ParseDuration(text string) (time.Duration, bool) {
	if d, ok := compactDuration(text); ok {
		return d, true
	}
	return spelledDuration(text)
}

// compactDuration adds a leading number of 24-hour days to Go's syntax.
func compactDuration(text string) (time.Duration, bool) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	days, err := strconv.ParseUint(count, 10, 16)
	if err != nil || strings.ContainsAny(rest, "+-") {
		return 0, false
	}
	var d time.Duration
	if rest != "" {
		d, err = time.ParseDuration(rest)
	}
	// Both terms are positive, so an overflow is negative and out of every range.
	return time.Duration(days)*day + d, err == nil
}

// Duration spells d as 7d, 36h or 1h30m.
func Duration(d time.Duration) string {
	if d > 0 && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

var decimal = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?$`)

// ParseDecimal counts in units of the last place: 49.9 with two places is 4990.
// It refuses further places even if they are zeros, as 1.200 may mean 1200.
func ParseDecimal(text string, places int) (int64, bool) {
	parts := decimal.FindStringSubmatch(text)
	if parts == nil || len(parts[2]) > places {
		return 0, false
	}
	n, err := strconv.ParseInt(parts[1]+parts[2]+strings.Repeat("0", places-len(parts[2])), 10, 64)
	return n, err == nil
}

// Decimal is the reverse of [ParseDecimal], with every place written out.
func Decimal(n int64, places int) string {
	digits := fmt.Sprintf("%0*d", places+1, n)
	whole := len(digits) - places
	return strings.TrimSuffix(digits[:whole]+"."+digits[whole:], ".")
}

// Bytes spells a size exactly, as 16 KiB or 2000 bytes.
func Bytes(n int) string {
	if n > 0 && n%1024 == 0 {
		return strconv.Itoa(n/1024) + " KiB"
	}
	return phrase.Count(n, "byte", "bytes")
}
