using System;
using System.Diagnostics;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    /// <summary>A copy of a query's answer, kept up to date by the host's patches.</summary>
    sealed class Watch
    {
        const string Window = "8"; // how many updates may be on their way
        const int Silence = 10000; // the host says something every 5 seconds

        public string Topic, Text, To;
        public Action<JToken, ulong> See;
        public Action<Refusal> Refused;
        public bool Ended { get; private set; }

        readonly Stopwatch quiet = new Stopwatch();
        string version = "new", reply;
        JToken answer;
        Message unseen; // the newest update, until the engine has been told of it
        Link link;

        /// <summary>Begins anew, from the answer that it has.</summary>
        public void Begin(Link on)
        {
            Leave();
            link = on;
            reply = link.ReplySubject(Take);
            Ask(version);
        }

        public void End()
        {
            Leave();
            Ended = true;
        }

        void Leave()
        {
            link?.Forget(reply);
            Ask("stop");
            link = null;
        }

        void Ask(string having)
        {
            link?.Send(Topic, Text, reply, "Reprise-Watch", having, "Reprise-Window", Window, "Reprise-To", To);
            quiet.Restart();
        }

        void Take(Message update)
        {
            string next = update.Header("Reprise-Watch"), from = update.Header("Reprise-Base");
            if (update.NoResponders) link.Drop("no host is there");
            else if (next == "end" || next == "")
            {
                if (update.Refusal != null) unseen = update;
                End();
            }
            else if (from != "" && from != version) Begin(link);
            else
            {
                if (next != version) Apply(update, from != "");
                Ask(version = next);
            }
        }

        void Apply(Message update, bool isPatch)
        {
            unseen = update;
            if (isPatch) Json.Patch(answer, Json.Read(update.Text));
            else if (update.Refusal == null) answer = Json.Read(update.Text);
        }

        /// <summary>Tells of the newest answer, once for all the updates of a frame.</summary>
        public void Poll()
        {
            if (link != null && quiet.ElapsedMilliseconds > Silence) Begin(link);
            var update = unseen;
            unseen = null;
            if (update?.Refusal != null) Refused(update.Refusal);
            else if (update != null) See(answer, update.Seq);
        }
    }
}
