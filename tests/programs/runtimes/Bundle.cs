// Does what `dotnet publish` does for a program of one file. Usage: Bundle HOST NAME FILE...
using System.IO;
using System.Linq;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

static class Bundle
{
    static void Main(string[] arguments)
    {
        string name = arguments[1];

        HostWriter.CreateAppHost(arguments[0], name, name + ".dll");
        new Bundler(name, "published").GenerateBundle(
            arguments.Skip(1).Select(path => new FileSpec(Path.GetFullPath(path), Path.GetFileName(path))).ToList());
    }
}
