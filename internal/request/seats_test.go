package request

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/config"
)

// mostFilled tries every way to seat the people.
func mostFilled(seats []config.GroupName, people []Approver) int {
	if len(people) == 0 {
		return 0
	}
	best := mostFilled(seats, people[1:])
	for i, group := range seats {
		if slices.Contains(people[0].Groups, group) {
			best = max(best, 1+mostFilled(slices.Delete(slices.Clone(seats), i, i+1), people[1:]))
		}
	}
	return best
}

func everyOrder(people []Approver, from int, visit func()) {
	if from == len(people) {
		visit()
	}
	for i := from; i < len(people); i++ {
		people[from], people[i] = people[i], people[from]
		everyOrder(people, from+1, visit)
		people[from], people[i] = people[i], people[from]
	}
}

func TestSeatsMatchBruteForceInEveryOrder(t *testing.T) {
	groups := []config.GroupName{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		var quorum config.Quorum
		var seats []config.GroupName
		for _, group := range groups {
			count := rapid.IntRange(0, 2).Draw(t, "seats")
			quorum, seats = append(quorum, config.Seats{Group: group, Count: count}), append(seats, slices.Repeat([]config.GroupName{group}, count)...)
		}
		var people []Approver
		for _, id := range []config.UserID{"A", "B", "C", "D", "E"} {
			people = append(people, Approver{id, rapid.SliceOfNDistinct(rapid.SampledFrom(groups), 0, 3, rapid.ID).Draw(t, "groups")})
		}
		want := mostFilled(seats, people)
		everyOrder(people, 0, func() {
			// As the gate does, keep only those whose approval adds a seat.
			var approved []Approver
			for _, next := range people {
				if Assign(quorum, append(slices.Clip(approved), next)).Open() < Assign(quorum, approved).Open() {
					approved = append(approved, next)
				}
			}
			seating := Assign(quorum, slices.Concat(people, people))
			if len(approved) != want || len(seats)-seating.Open() != want {
				t.Fatalf("%v: %d approvals and the seats %v, want %d filled", people, len(approved), seating, want)
			}
			for _, person := range people {
				own := slices.DeleteFunc(slices.Clone(seating), func(s Seat) bool { return s.By != person.ID })
				if len(own) > 1 || (len(own) == 1 && !slices.Contains(person.Groups, own[0].Group)) {
					t.Fatalf("%v has the seats %v", person, own)
				}
			}
		})
	})
}

func TestSomebodyInTwoGroupsMovesOver(t *testing.T) {
	quorum := config.Quorum{{Group: "finance", Count: 1}, {Group: "security", Count: 1}}
	members := func(name config.GroupName) []config.UserID {
		return map[config.GroupName][]config.UserID{"finance": {"BOTH", "FIN"}, "security": {"BOTH"}}[name]
	}
	if got, want := Assign(quorum, Candidates(quorum, members)), (Seating{{"finance", "FIN"}, {"security", "BOTH"}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Assign(quorum, Candidates(quorum, members, "FIN")); got.Open() != 1 {
		t.Errorf("one person filled %v", got)
	}
}
