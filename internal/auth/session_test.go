package auth

import (
	"testing"
	"time"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

func TestSessionsAndInvitationsExpire(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	ada := session{TokenID: n.createToken(t, TokenRequest{Owner: "ada"}).ID}
	insertSession := func(prefix string, lifetime time.Duration) string {
		secret, err := n.insertSession(t.Context(), prefix, ada, lifetime)
		testutil.RequireNoError(t, err)
		return secret
	}
	_, err := n.AuthenticateSession(t.Context(), insertSession(sessionPrefix, time.Hour))
	testutil.RequireNoError(t, err)
	_, err = n.AuthenticateSession(t.Context(), insertSession(sessionPrefix, 0))
	expectProblem(t, err, problem.Unauthenticated, "has ended")
	_, err = n.AuthenticateSession(t.Context(), insertSession(invitationPrefix, time.Hour))
	expectProblem(t, err, problem.Unauthenticated, "has ended")
	_, err = n.RedeemInvitation(t.Context(), insertSession(invitationPrefix, 0))
	expectProblem(t, err, problem.Unauthenticated, "has expired")
}
