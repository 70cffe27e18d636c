using System;
using System.Diagnostics;
using System.Text;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    /// <summary>A copy of a query's answer, kept up to date by the host's patches.</summary>
    sealed class Watch
    {
        const string Window = "8"; // how many updates may be on their way
        const int Silence = 10000; // the host says something every 5 seconds
        const int Crowded = 500; // how long to wait if the host has no room for a watch that was under way

        public string Topic, Text, To;
        public Action<JToken, ulong> See;
        public Action<Refusal> Refused;
        public Action Over;

        readonly Stopwatch quiet = new Stopwatch();
        string version = "new", reply;
        int patience;
        bool ended;
        byte[] answer;
        Message unseen; // the newest update, until the engine has been told of it
        Link link;

        /// <summary>Begins anew, from the answer that it has.</summary>
        public void Begin(Link on)
        {
            if (ended) return;
            Leave();
            link = on;
            reply = link.ReplySubject(Take);
            Ask(version);
        }

        /// <summary>Ends the watch, and tells the engine of nothing more.</summary>
        public void Cancel()
        {
            End();
            unseen = null;
            Over = null;
        }

        void End()
        {
            Leave();
            ended = true;
        }

        void Leave()
        {
            link?.Forget(reply);
            Ask("stop");
            link = null;
        }

        void Ask(string having)
        {
            link?.Send(Topic, Text, reply, "Reprise-Watch", having, "Reprise-Window", Window, "Reprise-Patch", "vcdiff", "Reprise-To", To);
            quiet.Restart();
            patience = Silence;
        }

        void Take(Message update)
        {
            string next = update.Header("Reprise-Watch"), from = update.Header("Reprise-Base");
            if (next == "" && update.Refusal?.Code == 429 && version != "new") patience = Crowded;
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
            answer = isPatch ? Patch.Apply(answer, update.Data) : update.Data;
        }

        /// <summary>Tells of the newest answer, once for all the updates of a frame.</summary>
        public void Poll()
        {
            if (link != null && quiet.ElapsedMilliseconds > patience) Begin(link);
            var update = unseen;
            unseen = null;
            if (update?.Refusal != null) Refused(update.Refusal);
            else if (update != null) See(Json.Read(Encoding.UTF8.GetString(answer)), update.Seq);
            if (ended) Over?.Invoke();
        }
    }
}
