package web

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/web/api"
)

var (
	partNames = map[request.Part]api.Part{
		request.Onlooker: "onlooker", request.Asker: "asker", request.Wanted: "wanted",
		request.HasApproved: "approved", request.Spare: "spare", request.Reviewer: "reviewer",
	}
	barrierNames = map[request.Barrier]api.Barrier{request.NoDevice: "no_device", request.LockedOut: "locked_out", request.Suspended: "suspended"}
)

const uncheckedPart api.Part = "unchecked"

func (s *server) status(ctx context.Context, body deviceBody) (api.Status, error) {
	v, err := s.Gate.Standing(ctx, body["challenge"])
	if err != nil {
		return api.Status{}, err
	}
	status := api.Status{
		Request: v.ID, Now: v.Now, State: v.State, Phase: v.Status.Phase, Hold: v.Status.Cause, Until: known(v.Status.Until),
		Obstacle: v.Status.Obstacle, ObstacleEnds: known(v.Status.ObstacleEnds), Earliest: v.Earliest,
		Part: partNames[v.Status.Part], Barrier: barrierNames[v.Status.Barrier],
		Challenge: v.Challenge, Open: v.Challenge == request.ChallengeOpen, Postable: v.Postable, CanDeny: v.CanStop, Texts: v.Texts,
	}
	if v.Unchecked {
		status.Part = uncheckedPart
	}
	if v.State.Open() && !v.Approved() {
		status.Missing = v.Seating().Open()
	}
	if v.Result != nil {
		status.Ending = &api.Ending{At: v.Result.At, By: endedBy(v), Refused: v.Result.Refused}
	}
	if n := v.Notes; n != nil {
		status.Notes = &api.Notes{UserName: n.UserName, Names: n.Names, Risk: v.Risk, StartAt: v.StartAt, LastsSeconds: n.Lasts.Seconds()}
		if v.Preview != nil && v.Preview.Show == config.ShowCut {
			status.Notes.PreviewOmitted = v.Preview.Omitted
		}
	}
	return status, nil
}

// known turns [request.Never], the end of what only a person can end, into the zero time, which the JSON leaves out.
func known(end time.Time) time.Time {
	if end.Equal(request.Never) {
		return time.Time{}
	}
	return end
}

func endedBy(v gate.Standing) api.Party {
	switch by := v.Result.By; {
	case by == "":
		return ""
	case by == v.User:
		return api.You
	case v.AskedBy(by):
		return api.Requester
	}
	return api.SomebodyElse
}

func (s *server) deny(ctx context.Context, body deviceBody) (api.Stopped, error) {
	r, err := s.Gate.StopFromPage(ctx, body["challenge"], body["note"])
	if err != nil {
		return api.Stopped{}, err
	}
	return api.Stopped{Request: r.ID, State: r.State, Held: r.Objected()}, nil
}
