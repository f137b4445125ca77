package api

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"terse/internal/audit"
	"terse/internal/problem"
	"terse/router/request"
	"terse/shard"
	"terse/shard/reshard"
)

// ShardHandlers serve the cluster's status and resharding. The resharder knows
// no principals, so they check permissions and write audit events themselves.
type ShardHandlers struct {
	Resharder    *reshard.Resharder
	Audit        *audit.Trail
	GetClusterID func() string
}

// Routes returns the group's routes.
func (h *ShardHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET /v1/shards", request.Authenticated, h.getStatus),
		request.NewRoute("POST /v1/shards/plan", request.Authenticated, h.planMove),
		request.NewRoute("POST /v1/shards/apply", request.Authenticated, h.applyMove),
		request.NewRoute("POST /v1/shards/cancel", request.Authenticated, h.cancelMove),
		request.NewRoute("POST /v1/shards/forget", request.Authenticated, h.forgetNode),
	}
}

func (h *ShardHandlers) getStatus(c *request.Context) error {
	if err := c.Principal.RequireMonitor("see the shards"); err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, h.Resharder.GetStatus(c.Ctx))
}

// planMove is audited although it changes nothing, because the node connects,
// with its own credentials, to hosts that the caller specifies.
func (h *ShardHandlers) planMove(c *request.Context) error {
	return h.serveMoveRequest(c, "shards.plan", func(move moveRequest) (reshard.Plan, error) {
		return h.Resharder.Plan(c.Ctx, move.Shards)
	})
}

func (h *ShardHandlers) applyMove(c *request.Context) error {
	return h.serveMoveRequest(c, "shards.apply", func(move moveRequest) (reshard.Plan, error) {
		return h.Resharder.Apply(c.Ctx, move.Shards, move.Rate)
	})
}

func (h *ShardHandlers) cancelMove(c *request.Context) error {
	c.SetStatusCode(fasthttp.StatusNoContent)
	return h.runAudited(c, "shards.cancel", h.GetClusterID(), nil, func() error { return h.Resharder.Cancel(c.Ctx) })
}

func (h *ShardHandlers) forgetNode(c *request.Context) error {
	var body struct {
		Node string `json:"node"`
	}
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	c.SetStatusCode(fasthttp.StatusNoContent)
	return h.runAudited(c, "node.forget", body.Node, nil, func() error {
		return h.Resharder.ForgetNode(c.Ctx, body.Node)
	})
}

// serveMoveRequest passes the request body to execute, audits that as action, and responds with the plan.
func (h *ShardHandlers) serveMoveRequest(
	c *request.Context, action string, execute func(moveRequest) (reshard.Plan, error),
) error {
	move, err := readMoveRequest(c)
	if err != nil {
		return err
	}
	var plan reshard.Plan
	err = h.runAudited(c, action, h.GetClusterID(), move, func() (err error) {
		plan, err = execute(move)
		return err
	})
	if err != nil {
		return err
	}
	return c.WriteJSON(fasthttp.StatusOK, plan)
}

// runAudited requires an admin, and calls change only after its audit event is stored.
func (h *ShardHandlers) runAudited(c *request.Context, action, target string, after any, change func() error) error {
	if err := c.Principal.RequireAdmin("change the shards"); err != nil {
		return err
	}
	pending, err := h.Audit.Begin(c.Ctx, c.Principal.NewEvent(action, target, "", nil, after))
	if err != nil {
		return err
	}
	err = change()
	pending.End(c.Ctx, err)
	return err
}

type moveRequest struct {
	Shards []shard.Spec `json:"shards"`
	Rate   *int         `json:"rate,omitzero"`
}

func readMoveRequest(c *request.Context) (move moveRequest, err error) {
	if err := c.Principal.RequireAdmin("change the shards"); err != nil {
		return move, err
	}
	data, err := c.ReadBody()
	if err != nil {
		return move, err
	}
	if hasShardPassword(data) {
		return move, problem.NewFieldError("shards", "a password is never sent to running nodes; "+
			"name a file that holds it in passwordFile (password_file in the config)")
	}
	err = request.DecodeJSON(data, &move)
	return move, err
}

func hasShardPassword(data []byte) bool {
	var body struct {
		Shards []struct {
			Cassandra map[string]jsontext.Value `json:"cassandra"`
		} `json:"shards"`
	}
	_ = json.Unmarshal(data, &body) // the caller's strict decoding reports any error
	for _, spec := range body.Shards {
		if spec.Cassandra["password"] != nil {
			return true
		}
	}
	return false
}
