using System;
using System.IO;
using System.Text.RegularExpressions;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    /// <summary>The game's refusal of a message, with a code such as 409.</summary>
    public sealed class Refusal : Exception
    {
        public readonly int Code;
        public Refusal(int code, string text) : base(text) { Code = code; }
    }

    /// <summary>A payload with no members.</summary>
    public sealed class None { }

    public abstract class Topic
    {
        public readonly string Name;

        protected Topic(string name)
        {
            if (!Regex.IsMatch(name, @"^[A-Za-z0-9_-]{1,64}\.[A-Za-z0-9_-]{1,64}\z")) throw new ArgumentException("a topic is DOMAIN.VERB: " + name);
            Name = name;
        }
    }

    /// <summary>What a client can send: a command, or an event that is open to it.</summary>
    public class Command<P> : Topic { public Command(string name) : base(name) { } }

    public sealed class Query<P, A> : Topic { public Query(string name) : base(name) { } }

    public sealed class Event<P> : Topic
    {
        public Event(string name) : base(name) { }

        /// <summary>The event as something to send, which the game refuses unless it is open.</summary>
        public Command<P> Raising => new Command<P>(Name);
    }

    /// <summary>JSON as the game has it, whatever settings the engine's project has given the library.</summary>
    static class Json
    {
        static readonly JsonSerializer Serializer = JsonSerializer.Create(new JsonSerializerSettings { NullValueHandling = NullValueHandling.Ignore });

        public static JToken Read(string text) =>
            JToken.ReadFrom(new JsonTextReader(new StringReader(text == "" ? "{}" : text)) { DateParseHandling = DateParseHandling.None, MaxDepth = null });

        public static T As<T>(JToken json) => json.ToObject<T>(Serializer);

        public static string Write(object value)
        {
            var text = new StringWriter();
            Serializer.Serialize(text, value ?? new None());
            return text.ToString();
        }

        /// <summary>Applies a JSON Patch from the host, which only adds, removes and replaces members.</summary>
        public static void Patch(JToken document, JToken patch)
        {
            foreach (var operation in patch)
            {
                var path = Array.ConvertAll(((string)operation["path"]).Split('/'), step => step.Replace("~1", "/").Replace("~0", "~"));
                var parent = document;
                for (var i = 1; i < path.Length - 1; i++) parent = parent is JArray ? parent[int.Parse(path[i])] : parent[path[i]];
                string op = (string)operation["op"], last = path[path.Length - 1];
                if (parent is JArray list)
                {
                    if (op == "add") list.Insert(int.Parse(last), operation["value"]);
                    else if (op == "remove") list.RemoveAt(int.Parse(last));
                    else list[int.Parse(last)] = operation["value"];
                }
                else if (op == "remove") ((JObject)parent).Remove(last);
                else parent[last] = operation["value"];
            }
        }
    }
}
